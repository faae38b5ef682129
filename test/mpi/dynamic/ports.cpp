// Ports, MPI_Comm_join and published names within one job, and the roles of separate jobs.
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "mpi/dynamic/support.hpp"

using namespace test;

namespace {

// Opened by rank 0, and known to all.
std::string shared_port() {
  std::string port = rank == 0 ? open_port() : "";
  port.resize(MPI_MAX_PORT_NAME);
  OK(MPI_Bcast(port.data(), MPI_MAX_PORT_NAME, MPI_CHAR, 0, MPI_COMM_WORLD));
  return port.substr(0, port.find('\0'));
}

int try_connect(const std::string& port, MPI_Comm comm, MPI_Info info = MPI_INFO_NULL) {
  MPI_Comm inter = MPI_COMM_WORLD;
  const int code = MPI_Comm_connect(port.c_str(), info, 0, comm, &inter);
  CHECK_EQ(inter, MPI_COMM_NULL);
  return code;
}

void exercise_and_disconnect(MPI_Comm inter) {
  exercise(inter);
  OK(MPI_Comm_disconnect(&inter));
}

int look_up(const std::string& service, std::string& port) {
  std::array<char, MPI_MAX_PORT_NAME> found{};
  const int code = MPI_Lookup_name(service.c_str(), MPI_INFO_NULL, found.data());
  port = found.data();
  return code;
}

}  // namespace

MPI_CASE(ports, a_port_is_one_plain_word_and_closing_it_frees_all) {
  const int before = open_descriptors(getpid());
  const std::string port = open_port();
  CHECK(port.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos);
  OK(MPI_Close_port(port.c_str()));
  CHECK_EQ(open_descriptors(getpid()), before);
  CHECK_CLASS(MPI_Close_port(port.c_str()), MPI_ERR_PORT);
}

MPI_CASE(ports, two_halves_connect_with_any_roots) {
  MPI_Comm half = MPI_COMM_NULL;
  OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half));
  const std::string port = shared_port();
  for (const int late_side : {0, 1}) {
    if (rank % 2 == late_side) pause_ms(30);
    MPI_Comm inter = MPI_COMM_NULL;
    if (rank % 2 == 0) {
      OK(MPI_Comm_accept(rank == 0 ? port.c_str() : nullptr, MPI_INFO_NULL, (size - 1) / 2, half,
                         &inter));
    } else {
      inter = connect_to(" " + port + "\r\n", half);
    }
    exercise_and_disconnect(inter);
  }
  if (rank == 0) OK(MPI_Close_port(port.c_str()));
  OK(MPI_Comm_free(&half));
}

MPI_CASE(ports, clients_that_wait_together_are_each_accepted_once) {
  const std::string port = shared_port();
  if (rank != 0) {
    MPI_Comm inter = connect_to(port, MPI_COMM_SELF);
    send_text(std::to_string(rank), 0, inter);
    OK(MPI_Comm_disconnect(&inter));
    return;
  }
  pause_ms(50);
  int seen = 1;
  for (int client = 1; client < size; ++client) {
    MPI_Comm inter = accept_at(port, MPI_COMM_SELF);
    seen |= 1 << std::stoi(receive_text(0, inter));
    OK(MPI_Comm_disconnect(&inter));
  }
  CHECK_EQ(seen, (1 << size) - 1);
  OK(MPI_Close_port(port.c_str()));
}

MPI_CASE(ports, a_bad_port_is_an_error_on_every_rank) {
  const std::string port = shared_port();
  std::string mistyped = port;
  mistyped[6] = mistyped[6] == '0' ? '1' : '0';
  for (const std::string& text : {std::string(), std::string("myhost:27"), port.substr(0, 20),
                                  mistyped, std::string(5000, 'x')}) {
    CHECK_CLASS(try_connect(text, MPI_COMM_WORLD), MPI_ERR_PORT);
  }
  if (rank == 0) OK(MPI_Close_port(port.c_str()));
  const int code = try_connect(port, MPI_COMM_WORLD);
  CHECK_CLASS(code, MPI_ERR_PORT);
  CHECK(message_of(code).find("closed") != std::string::npos);
  MPI_Comm inter = MPI_COMM_NULL;
  CHECK_CLASS(MPI_Comm_accept(port.c_str(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter),
              MPI_ERR_PORT);
}

MPI_CASE(ports, closing_a_port_ends_the_wait_of_its_clients) {
  const std::string port = shared_port();
  if (rank == 0) {
    pause_ms(50);
    OK(MPI_Close_port(port.c_str()));
  } else {
    CHECK_CLASS(try_connect(port, MPI_COMM_SELF), MPI_ERR_PORT);
  }
}

MPI_CASE(ports, a_client_that_timed_out_is_not_accepted) {
  const std::string port = shared_port();
  MPI_Comm inter = MPI_COMM_NULL;
  if (rank == 1) {
    const double start = host_time();
    CHECK_CLASS(try_connect(port, MPI_COMM_SELF, Hints{{"timeout", "0.05"}}), MPI_ERR_PORT);
    CHECK(host_time() - start >= 0.05);
    CHECK_CLASS(try_connect(port, MPI_COMM_SELF, Hints{{"timeout", "soon"}}), MPI_ERR_INFO_VALUE);
  }
  OK(MPI_Barrier(MPI_COMM_WORLD));
  if (rank == 0) {
    CHECK_CLASS(MPI_Comm_accept(port.c_str(), Hints{{"timeout", "50ms"}}, 0, MPI_COMM_SELF, &inter),
                MPI_ERR_PORT);
  }
  OK(MPI_Barrier(MPI_COMM_WORLD));
  if (rank == 1) exercise_and_disconnect(connect_to(port, MPI_COMM_SELF));
  if (rank == 0) exercise_and_disconnect(accept_at(port, MPI_COMM_SELF));
  if (rank == 0) OK(MPI_Close_port(port.c_str()));
}

MPI_CASE(ports, other_messages_move_during_an_accept) {
  const std::string port = shared_port();
  std::vector<char> data(1 << 22, static_cast<char>(rank + 1));
  const int length = static_cast<int>(data.size());
  if (rank == 0) {
    MPI_Request receive = MPI_REQUEST_NULL;
    OK(MPI_Irecv(data.data(), length, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &receive));
    exercise_and_disconnect(accept_at(port, MPI_COMM_SELF));
    OK(MPI_Wait(&receive, MPI_STATUS_IGNORE));
    CHECK_EQ(data.back(), 2);
    OK(MPI_Close_port(port.c_str()));
  } else if (rank == 1) {
    pause_ms(20);
    OK(MPI_Ssend(data.data(), length, MPI_CHAR, 0, 0, MPI_COMM_WORLD));
    exercise_and_disconnect(connect_to(port, MPI_COMM_SELF));
  }
}

MPI_CASE(ports, joining_needs_a_socket_with_a_partner) {
  MPI_Comm inter = MPI_COMM_NULL;
  CHECK_CLASS(MPI_Comm_join(-1, &inter), MPI_ERR_ARG);
  std::array<int, 2> ends{};
  CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  const std::string garbage(100, '\xff');
  CHECK_EQ(write(ends[1], garbage.data(), garbage.size()), garbage.size());
  CHECK_CLASS(MPI_Comm_join(ends[0], &inter), MPI_ERR_OTHER);
  close(ends[1]);
  CHECK_CLASS(MPI_Comm_join(ends[0], &inter), MPI_ERR_OTHER);
  close(ends[0]);
}

MPI_CASE(ports, a_service_name_is_any_text) {
  std::string job = std::to_string(getpid());
  job.resize(16, ' ');
  OK(MPI_Bcast(job.data(), 16, MPI_CHAR, 0, MPI_COMM_WORLD));
  const std::array services{job, job + "../a b=c;\n$(x)\xc3\xa9", job + std::string(3000, 'n')};
  std::string port;
  for (const std::string& service : services) {
    CHECK_CLASS(look_up(service, port), MPI_ERR_NAME);
    OK(MPI_Barrier(MPI_COMM_WORLD));
    const std::string published = "port of\n" + std::to_string(service.size());
    if (rank == 0) OK(MPI_Publish_name(service.c_str(), MPI_INFO_NULL, published.c_str()));
    OK(MPI_Barrier(MPI_COMM_WORLD));
    CHECK_CLASS(MPI_Publish_name(service.c_str(), MPI_INFO_NULL, "other"), MPI_ERR_SERVICE);
    CHECK_CLASS(MPI_Unpublish_name(service.c_str(), MPI_INFO_NULL, "other"), MPI_ERR_SERVICE);
  }
  for (const std::string& service : services) {
    OK(look_up(service, port));
    CHECK(port == "port of\n" + std::to_string(service.size()));
    OK(MPI_Barrier(MPI_COMM_WORLD));
    if (rank == 0) OK(MPI_Unpublish_name(service.c_str(), MPI_INFO_NULL, port.c_str()));
    OK(MPI_Barrier(MPI_COMM_WORLD));
    CHECK_CLASS(MPI_Unpublish_name(service.c_str(), MPI_INFO_NULL, port.c_str()), MPI_ERR_SERVICE);
    CHECK_CLASS(look_up(service, port), MPI_ERR_NAME);
  }
  CHECK_CLASS(MPI_Publish_name(job.c_str(), MPI_INFO_NULL, std::string(256, 'p').c_str()),
              MPI_ERR_PORT);
}

MPI_CASE(threads_ports, closing_a_port_ends_another_threads_accept) {
  const std::string port = open_port();
  std::thread closer([&] {
    pause_ms(50);
    OK(MPI_Close_port(port.c_str()));
  });
  MPI_Comm inter = MPI_COMM_NULL;
  CHECK_CLASS(MPI_Comm_accept(port.c_str(), MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT);
  closer.join();
}

MPI_CASE(threads_ports, threads_accept_at_one_port_and_spawn_at_once) {
  const std::string port = shared_port();
  std::array<MPI_Comm, 4> selves{};
  for (MPI_Comm& self : selves) OK(MPI_Comm_dup(MPI_COMM_SELF, &self));
  std::vector<std::thread> threads;
  threads.reserve(selves.size());
  for (MPI_Comm& self : selves) {
    threads.emplace_back([&] {
      exercise_and_disconnect(rank == 0 ? accept_at(port, self) : connect_to(port, self));
      exercise_and_disconnect(spawn_role("exercise", 1, self));
      OK(MPI_Comm_free(&self));
    });
  }
  for (std::thread& thread : threads) thread.join();
  if (rank == 0) OK(MPI_Close_port(port.c_str()));
}

// Publishes the port as SERVICE, if set. Stays outside MPI until the script says to accept.
MPI_CASE(role, server) {
  const std::string port = shared_port();
  const std::string service = variable("SERVICE");
  if (rank == 0) {
    if (!service.empty()) OK(MPI_Publish_name(service.c_str(), MPI_INFO_NULL, port.c_str()));
    tell_script(port);
    await_script();
  }
  exercise_and_disconnect(accept_at(port, MPI_COMM_WORLD));
}

MPI_CASE(role, client) {
  std::string port = variable("PORT");
  if (port.empty()) OK(look_up(variable("SERVICE"), port));
  exercise_and_disconnect(connect_to(port, MPI_COMM_WORLD));
}

MPI_CASE(role, refused_client) {
  const int code = try_connect(variable("PORT"), MPI_COMM_WORLD);
  CHECK_CLASS(code, MPI_ERR_PORT);
  tell_script(message_of(code));
}

MPI_CASE(role, find_no_name) {
  std::string port;
  CHECK_CLASS(look_up(variable("SERVICE"), port), MPI_ERR_NAME);
}

MPI_CASE(role, names_across_hosts) {
  const std::string service = "a name; with=anything\n";
  const std::string port = rank == 0 ? open_port() : "";
  std::string found;
  if (rank == 0) OK(MPI_Publish_name(service.c_str(), MPI_INFO_NULL, port.c_str()));
  OK(MPI_Barrier(MPI_COMM_WORLD));
  OK(look_up(service, found));
  exercise_and_disconnect(rank == 0 ? accept_at(found, MPI_COMM_SELF)
                                    : connect_to(found, MPI_COMM_SELF));
  if (rank == 0) OK(MPI_Unpublish_name(service.c_str(), MPI_INFO_NULL, port.c_str()));
  OK(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_CLASS(look_up(service, found), MPI_ERR_NAME);
}

// Standard input is the socket. What follows the join on it must be left for the caller.
MPI_CASE(role, join) {
  MPI_Comm inter = MPI_COMM_NULL;
  OK(MPI_Comm_join(0, &inter));
  char mark = '!';
  CHECK_EQ(write(0, &mark, 1), 1);
  CHECK(read(0, &mark, 1) == 1 && mark == '!');
  MPI_Comm merged = MPI_COMM_NULL;
  OK(MPI_Intercomm_merge(inter, 0, &merged));
  int sum = 0;
  OK(MPI_Comm_rank(merged, &sum));
  OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, merged));
  CHECK_EQ(sum, 1);
  OK(MPI_Comm_disconnect(&merged));
  exercise_and_disconnect(inter);
}
