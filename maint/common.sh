# shellcheck shell=bash
# What the scripts in this folder share. They run it from the top of the source tree.

# install_packages PURPOSE...: installs those that packages.txt names and this machine lacks.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian: install the equivalents of maint/packages.txt yourself." >&2
    return
  fi
  local package purpose missing=() as_root=()
  while read -r package purpose _; do
    [[ $package != \#* && -n $purpose && " $* " == *" $purpose "* ]] || continue
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done <maint/packages.txt
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

# configure_tree FOLDER [OPTION...]: configures a build tree, unless that has been done.
configure_tree() {
  local folder=$1 source=$PWD
  shift
  [[ -f $folder/Makefile ]] && return
  echo "Configuring $folder"
  [[ -f configure ]] || autoreconf --install
  mkdir -p "$folder"
  (cd "$folder" && "$source/configure" --quiet "$@")
}

# make_in FOLDER [ARGUMENT...]
make_in() {
  make --no-print-directory -j"$(nproc)" -C "$@"
}
