// The calls on info objects.
#include "comm/info.hpp"

#include "api/info.hpp"
#include "mpi/arguments/environment_info.hpp"

namespace tern::mpi {
namespace {

std::string_view checked_key(std::string_view key) {
  if (key.empty() || key.size() > MPI_MAX_INFO_KEY) {
    fail(MPI_ERR_INFO_KEY, "key has {} characters, but must have 1 to {}", key.size(),
         MPI_MAX_INFO_KEY);
  }
  return key;
}

std::optional<std::string_view> look_up(const Info& info, std::string_view key, bool& found) {
  const auto value = info.get(checked_key(key));
  found = value.has_value();
  return value;
}

}  // namespace

void info_create(Ref<Info>& info) { info = make_ref<Info>(); }

void info_dup(Info& info, Ref<Info>& newinfo) { newinfo = Info::copy_of(&info); }

// Dropping the user's reference, which the entry point does, is all there is to it.
void info_free(Info& /*info*/) {}

void info_set(Info& info, std::string_view key, std::string_view value) {
  checked_key(key);
  if (value.size() > MPI_MAX_INFO_VAL) {
    fail(MPI_ERR_INFO_VALUE, "value has {} characters, but MPI_MAX_INFO_VAL is {}", value.size(),
         MPI_MAX_INFO_VAL);
  }
  info.set(key, value);
}

void info_delete(Info& info, std::string_view key) {
  if (!info.erase(checked_key(key))) fail(MPI_ERR_INFO_NOKEY, "info has no key '{}'", key);
}

void info_get_string(Info& info, std::string_view key, int& buflen, char* value, bool& flag) {
  if (const auto text = look_up(info, key, flag)) {
    copy_string_and_size(*text, value, buflen, "value");
  }
}

void info_get_nkeys(Info& info, int& nkeys) { nkeys = static_cast<int>(info.size()); }

void info_get_nthkey(Info& info, int n, std::string& key) {
  const auto entries = info.entries();
  if (static_cast<std::size_t>(n) >= entries.size()) {
    fail(MPI_ERR_ARG, "n is {}, but info has {} keys, numbered from 0", n, entries.size());
  }
  key = entries[n].key();
}

void info_get(Info& info, std::string_view key, int valuelen, char* value, bool& flag) {
  check_pointer(value, "value");
  if (const auto text = look_up(info, key, flag)) {
    copy_string(*text, value, static_cast<std::size_t>(valuelen) + 1);
  }
}

void info_get_valuelen(Info& info, std::string_view key, int& valuelen, bool& flag) {
  if (const auto text = look_up(info, key, flag)) valuelen = static_cast<int>(text->size());
}

void info_create_env(int argc, char** argv, Ref<Info>& info) {
  if (argv == nullptr) argc = 0;
  for (int i = 0; i < argc; ++i) check_pointer(argv[i], "an element of argv");
  info = make_environment_info({argv, argv + argc});
}

}  // namespace tern::mpi
