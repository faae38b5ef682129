# What needs no processes, so that the unit tests can link it.
noinst_LTLIBRARIES += libplan.la
libplan_la_SOURCES = \
  src/pm/plan/app.hpp \
  src/pm/plan/help.cpp \
  src/pm/plan/hosts.cpp \
  src/pm/plan/hosts.hpp \
  src/pm/plan/layout.cpp \
  src/pm/plan/layout.hpp \
  src/pm/plan/options.cpp \
  src/pm/plan/options.hpp \
  src/pm/plan/text.cpp \
  src/pm/plan/text.hpp \
  src/pm/plan/threads.cpp \
  src/pm/plan/threads.hpp \
  src/pm/report/causes.cpp \
  src/pm/report/causes.hpp \
  src/pm/report/cycles.cpp \
  src/pm/report/cycles.hpp \
  src/pm/report/picture.hpp \
  src/pm/report/report.cpp \
  src/pm/report/wording.cpp \
  src/pm/report/wording.hpp

bin_PROGRAMS += bin/mpiexec
bin_mpiexec_LDADD = libplan.la libreport.la libbase.la
bin_mpiexec_LDFLAGS = -Wl,--as-needed
bin_mpiexec_SOURCES = \
  src/pm/addresses.cpp \
  src/pm/addresses.hpp \
  src/pm/coordinator/cluster.cpp \
  src/pm/coordinator/cluster.hpp \
  src/pm/coordinator/coordinator.cpp \
  src/pm/coordinator/coordinator.hpp \
  src/pm/coordinator/ending.cpp \
  src/pm/coordinator/ending.hpp \
  src/pm/coordinator/input.cpp \
  src/pm/coordinator/input.hpp \
  src/pm/coordinator/inquiry.cpp \
  src/pm/coordinator/inquiry.hpp \
  src/pm/coordinator/job.cpp \
  src/pm/coordinator/job.hpp \
  src/pm/coordinator/jobs.cpp \
  src/pm/coordinator/jobs.hpp \
  src/pm/coordinator/kernel_probe.cpp \
  src/pm/coordinator/kernel_probe.hpp \
  src/pm/coordinator/jobs_failure.cpp \
  src/pm/coordinator/jobs_spawn.cpp \
  src/pm/coordinator/output.cpp \
  src/pm/coordinator/output.hpp \
  src/pm/coordinator/partial_reports.cpp \
  src/pm/coordinator/partial_reports.hpp \
  src/pm/coordinator/pmi_service.cpp \
  src/pm/coordinator/pmi_service.hpp \
  src/pm/coordinator/site.cpp \
  src/pm/coordinator/site.hpp \
  src/pm/coordinator/spawn_request.cpp \
  src/pm/coordinator/spawn_request.hpp \
  src/pm/event_loop.cpp \
  src/pm/event_loop.hpp \
  src/pm/line_stream.cpp \
  src/pm/line_stream.hpp \
  src/pm/link.hpp \
  src/pm/main.cpp \
  src/pm/processes.cpp \
  src/pm/processes.hpp \
  src/pm/proxy/activity.cpp \
  src/pm/proxy/activity.hpp \
  src/pm/proxy/cpu_claim.cpp \
  src/pm/proxy/cpu_claim.hpp \
  src/pm/proxy/launch.cpp \
  src/pm/proxy/launch.hpp \
  src/pm/proxy/ledgers.cpp \
  src/pm/proxy/ledgers.hpp \
  src/pm/proxy/leftovers.cpp \
  src/pm/proxy/leftovers.hpp \
  src/pm/proxy/program.cpp \
  src/pm/proxy/program.hpp \
  src/pm/proxy/proxy.cpp \
  src/pm/proxy/proxy.hpp \
  src/pm/proxy/rank.cpp \
  src/pm/proxy/rank.hpp \
  src/pm/proxy/seating.cpp \
  src/pm/proxy/seating.hpp \
  src/pm/proxy/streams.cpp \
  src/pm/proxy/streams.hpp

bin_SCRIPTS += bin/mpirun
CLEANFILES += bin/mpirun
bin/mpirun: bin/mpiexec$(EXEEXT)
	$(AM_V_GEN)ln -sf mpiexec$(EXEEXT) $@

dist_man_MANS += src/pm/mpiexec.1 src/pm/mpirun.1
