EXTRA_DIST += test/harness/namespaces.py
