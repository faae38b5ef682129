/* plugins PLUGIN...: opens each privately, as Python does, and calls them all after each. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* plugins[argc];
  for (int opened = 1; opened < argc; ++opened) {
    plugins[opened] = dlopen(argv[opened], RTLD_NOW | RTLD_LOCAL);
    if (plugins[opened] == NULL) return puts(dlerror());
    for (int i = 1; i <= opened; ++i) ((void (*)(void))dlsym(plugins[i], "work"))();
  }
  if (dlsym(dlopen(NULL, RTLD_LAZY), "mpi_init_") != NULL) puts("MPI's names became global");
  ((void (*)(void))dlsym(plugins[1], "finish_"))();
  return 0;
}
