// Every send mode at every size, around a ring of ranks. With one rank that is a send to self.

#include <unistd.h>

#include <numeric>
#include <random>

#include "mpi/pt2pt/messages.hpp"

using namespace test;

MPI_CASE(transfers, every_mode_into_a_posted_receive) {
  OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  for (const auto send : {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend}) {
    for (const int length : kLengths) {
      Message got(length);
      MPI_Request request = MPI_REQUEST_NULL;
      OK(MPI_Irecv(got.data(), length, MPI_BYTE, previous_rank(), 5, MPI_COMM_WORLD, &request));
      OK(MPI_Barrier(MPI_COMM_WORLD));
      OK(send(message(length, rank).data(), length, MPI_BYTE, next_rank(), 5, MPI_COMM_WORLD));
      MPI_Status status;
      OK(MPI_Wait(&request, &status));
      CHECK_EQ(request, MPI_REQUEST_NULL);
      CHECK_EQ(status.MPI_SOURCE, previous_rank());
      CHECK_EQ(status.MPI_TAG, 5);
      CHECK_EQ(count_of(status), length);
      CHECK(got == message(length, previous_rank()));
    }
  }
  void* buffer = nullptr;
  int buffer_size = -1;
  OK(MPI_Buffer_detach(static_cast<void*>(&buffer), &buffer_size));
  CHECK(buffer == MPI_BUFFER_AUTOMATIC);
}

MPI_CASE(transfers, unexpected_messages_of_all_sizes_keep_their_order) {
  for (const auto isend : {MPI_Isend, MPI_Issend}) {
    std::vector<Message> sent;
    std::vector<MPI_Request> requests;
    for (const int length : kLengths) {
      sent.push_back(message(length, length));
      OK(isend(sent.back().data(), length, MPI_BYTE, next_rank(), 1, MPI_COMM_WORLD,
               &requests.emplace_back()));
    }
    OK(MPI_Barrier(MPI_COMM_WORLD));
    for (const int length : kLengths) expect_message(length, length, previous_rank(), MPI_ANY_TAG);
    OK(MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE));
  }
}

MPI_CASE(transfers, a_stream_of_mixed_sizes_laps_the_ring) {
  if (size < 2 || rank > 1) return;
  for (unsigned i = 0; i < 6000; ++i) {
    const int length = static_cast<int>(i % 7 == 0 ? i * 37 % 9000 : i % 90);
    if (rank == 0) OK(MPI_Send(message(length, i).data(), length, MPI_BYTE, 1, 2, MPI_COMM_WORLD));
    if (rank == 1) expect_message(length, i, 0, 2);
  }
}

// Whoever spoke last has given up the shared line and buffers, so runs of either side mix them
// with the rings in every way.
MPI_CASE(transfers, a_conversation_of_uneven_turns_keeps_its_order) {
  if (size < 2 || rank > 1) return;
  std::minstd_rand random(1);
  for (unsigned i = 0; i < 8000; ++i) {
    const int speaker = static_cast<int>(random() / 16 % 2);
    const int length = static_cast<int>(random() % (random() % 8 == 0 ? 12000 : 60));
    if (rank == speaker) {
      OK(MPI_Send(message(length, i).data(), length, MPI_BYTE, 1 - rank, 2, MPI_COMM_WORLD));
    } else {
      expect_message(length, i, i % 3 == 0 ? MPI_ANY_SOURCE : speaker, 2);
    }
  }
}

MPI_CASE(transfers, sendrecv_in_all_its_forms) {
  for (const int length : {0, 8, 5000, kRendezvous}) {
    const Message own = message(length, rank);
    const Message expected = message(length, previous_rank());
    Message got(length);
    MPI_Status status;
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Sendrecv(own.data(), length, MPI_BYTE, next_rank(), 1, got.data(), length, MPI_BYTE,
                    previous_rank(), 1, MPI_COMM_WORLD, &status));
    CHECK(got == expected && count_of(status) == length);
    got = own;
    OK(MPI_Sendrecv_replace(got.data(), length, MPI_BYTE, next_rank(), 2, previous_rank(), 2,
                            MPI_COMM_WORLD, &status));
    CHECK(got == expected && status.MPI_TAG == 2);
    got.assign(length, 0);
    OK(MPI_Isendrecv(own.data(), length, MPI_BYTE, next_rank(), 3, got.data(), length, MPI_BYTE,
                     previous_rank(), 3, MPI_COMM_WORLD, &request));
    OK(MPI_Wait(&request, &status));
    CHECK(got == expected && status.MPI_SOURCE == previous_rank());
    got = own;
    OK(MPI_Isendrecv_replace(got.data(), length, MPI_BYTE, next_rank(), 4, previous_rank(), 4,
                             MPI_COMM_WORLD, &request));
    OK(MPI_Wait(&request, &status));
    CHECK(got == expected);
  }
}

MPI_CASE(transfers, truncation_fills_the_buffer_and_no_more) {
  for (const bool posted_first : {true, false}) {
    for (const int length : {8, 100, 20000, kRendezvous}) {
      const int room = length / 2;
      const Message sent = message(length, 1);
      Message got(length, 0);
      MPI_Request sending = MPI_REQUEST_NULL;
      MPI_Request receiving = MPI_REQUEST_NULL;
      const auto post = [&] {
        OK(MPI_Irecv(got.data(), room, MPI_BYTE, previous_rank(), 1, MPI_COMM_WORLD, &receiving));
      };
      if (posted_first) post();
      OK(MPI_Barrier(MPI_COMM_WORLD));
      OK(MPI_Isend(sent.data(), length, MPI_BYTE, next_rank(), 1, MPI_COMM_WORLD, &sending));
      if (!posted_first) {
        OK(MPI_Probe(previous_rank(), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        post();
      }
      CHECK_CLASS(MPI_Wait(&receiving, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
      OK(MPI_Wait(&sending, MPI_STATUS_IGNORE));
      Message expected = message(room, 1);
      expected.resize(length, 0);
      CHECK(got == expected);
    }
  }
}

MPI_CASE(transfers, proc_null_completes_at_once) {
  int value = 7;
  MPI_Status status;
  OK(MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD));
  OK(MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status));
  CHECK(value == 7 && status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
  CHECK_EQ(count_of(status), 0);
  MPI_Message probed = MPI_MESSAGE_NULL;
  OK(MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &probed, &status));
  CHECK_EQ(probed, MPI_MESSAGE_NO_PROC);
  OK(MPI_Mrecv(&value, 1, MPI_INT, &probed, &status));
  CHECK(probed == MPI_MESSAGE_NULL && status.MPI_SOURCE == MPI_PROC_NULL);
}

MPI_CASE(transfers, a_synchronous_send_waits_for_its_receive) {
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Issend(nullptr, 0, MPI_BYTE, next_rank(), 9, MPI_COMM_WORLD, &request));
  OK(MPI_Probe(previous_rank(), 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  OK(MPI_Barrier(MPI_COMM_WORLD));
  int done = 1;
  OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  CHECK_EQ(done, 0);
  OK(MPI_Barrier(MPI_COMM_WORLD));
  expect_message(0, 0, previous_rank(), 9);
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

MPI_CASE(transfers, a_buffer_holds_what_fits_and_is_reused) {
  const Message sent = message(kRendezvous, 3);
  const auto bsend = [&] {
    return MPI_Bsend(sent.data(), kRendezvous, MPI_BYTE, next_rank(), 1, MPI_COMM_WORLD);
  };
  CHECK_CLASS(bsend(), MPI_ERR_BUFFER);
  Message space(std::size_t{2} * (kRendezvous + MPI_BSEND_OVERHEAD));
  OK(MPI_Comm_attach_buffer(MPI_COMM_WORLD, space.data(), space.size()));
  for (int round = 0; round < 3; ++round) {
    OK(bsend());
    OK(bsend());
    CHECK_CLASS(bsend(), MPI_ERR_BUFFER);
    MPI_Request flush = MPI_REQUEST_NULL;
    OK(MPI_Comm_iflush_buffer(MPI_COMM_WORLD, &flush));
    OK(MPI_Barrier(MPI_COMM_WORLD));
    for (int i = 0; i < 2; ++i) expect_message(kRendezvous, 3, previous_rank(), 1);
    OK(MPI_Wait(&flush, MPI_STATUS_IGNORE));
  }
  void* base = nullptr;
  int bytes = 0;
  OK(MPI_Comm_detach_buffer(MPI_COMM_WORLD, static_cast<void*>(&base), &bytes));
  CHECK(base == space.data());
  CHECK_EQ(bytes, space.size());
}

MPI_CASE(huge, a_message_beyond_two_gibibytes_arrives_whole) {
  constexpr MPI_Count kWords = (MPI_Count{1} << 28) + 1001;
  std::vector<long> words(kWords);
  if (rank == 0) {
    std::iota(words.begin(), words.end(), 1);
    OK(MPI_Send_c(words.data(), kWords * 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD));
    return;
  }
  MPI_Status status;
  OK(MPI_Recv_c(words.data(), kWords * 8, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status));
  MPI_Count bytes = 0;
  OK(MPI_Get_count_c(&status, MPI_BYTE, &bytes));
  CHECK_EQ(bytes, kWords * 8);
  CHECK_EQ(count_of(status), MPI_UNDEFINED);
  MPI_Count wrong = 0;
  for (MPI_Count i = 0; i < kWords; ++i) wrong += words[i] != i + 1 ? 1 : 0;
  CHECK_EQ(wrong, 0);
}

// A blocking send fills its first fragment before it learns how much the receiver wants, and the
// next send may reuse its request.
MPI_CASE(transfers, a_truncated_rendezvous_leaves_nothing_for_the_next) {
  if (size < 2 || rank > 1) return;
  unsigned seed = 0;
  for (int round = 0; round < 4; ++round) {
    for (const int room : {kRendezvous, 0, 100, 5000, 40000}) {
      for (const int sender : {0, 1}) {
        Message data = message(kRendezvous, ++seed);
        if (rank == sender) {
          OK(MPI_Send(data.data(), kRendezvous, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD));
          continue;
        }
        Message got(room);
        CHECK_CLASS(
            MPI_Recv(got.data(), room, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
            room < kRendezvous ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        data.resize(room);
        CHECK(got == data);
      }
    }
  }
}

// The two directions take turns in the same copy buffers, with the segment of a pair's collectives.
MPI_CASE(transfers, windows_in_both_directions_mix_with_collectives) {
  constexpr int kWindow = 5;
  for (const int length : {300, 40000, 65536, 65537, 1500001}) {
    std::vector<Message> sent;
    std::vector<Message> got(kWindow, Message(length));
    std::vector<MPI_Request> requests;
    for (Message& each : got) {
      OK(MPI_Irecv(each.data(), length, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD,
                   &requests.emplace_back()));
    }
    for (int i = 0; i < kWindow; ++i) {
      OK(MPI_Isend(sent.emplace_back(message(length, rank + i)).data(), length, MPI_BYTE,
                   next_rank(), 0, MPI_COMM_WORLD, &requests.emplace_back()));
      Message news = rank == i % size ? message(length, 9) : Message(length);
      OK(MPI_Bcast(news.data(), length, MPI_BYTE, i % size, MPI_COMM_WORLD));
      CHECK(news == message(length, 9));
    }
    OK(MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE));
    for (int i = 0; i < kWindow; ++i) CHECK(got[i] == message(length, previous_rank() + i));
  }
}

// The sender holds copy buffers before it has a ring, which it earns in the middle of this message.
MPI_CASE(first_answer, a_rendezvous_moves_from_the_queue_to_a_ring) {
  constexpr int kQuestions = 16;
  constexpr int kQuestionBytes = 1000;
  constexpr int kAnswerBytes = 1000003;
  if (rank == 0) {
    usleep(50000);  // so that the other waits, and learns that it may spin
    for (int i = 0; i < kQuestions; ++i) {
      OK(MPI_Send(message(kQuestionBytes, i).data(), kQuestionBytes, MPI_BYTE, 1, 0,
                  MPI_COMM_WORLD));
    }
    expect_message(kAnswerBytes, 7, 1, 0);
  } else {
    for (int i = 0; i < kQuestions; ++i) expect_message(kQuestionBytes, i, 0, 0);
    OK(MPI_Send(message(kAnswerBytes, 7).data(), kAnswerBytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD));
  }
}
