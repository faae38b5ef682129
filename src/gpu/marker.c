// An empty library, which watch.cpp keeps last in the dynamic linker's list.
