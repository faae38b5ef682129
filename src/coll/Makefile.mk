libcore_la_SOURCES += src/coll/coll.hpp src/coll/tags.hpp
