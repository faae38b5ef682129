// The communicators of the C++ interface. objects.hpp says what may not change.
#pragma once

#include "cxx/objects.hpp"

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): the ABI dictates these.
#define TERN_SEND(name)                                                                \
  virtual void name(const void* data, int count, Type type, int rank, int tag) const { \
    call(MPI_##name, data, count, type, rank, tag, handle_);                           \
  }
#define TERN_REQUEST(Result, name, Data)                                          \
  virtual Result name(Data data, int count, Type type, int rank, int tag) const { \
    return get<int>(MPI_##name, data, count, type, rank, tag, handle_);           \
  }
// Two members: one that takes a status last, and one that does not.
#define TERN_UNWRAP(...) __VA_ARGS__
#define TERN_WITH_STATUS(name, parameters, arguments, qualifier)        \
  virtual void name(TERN_UNWRAP parameters, Status& status) qualifier { \
    call(TERN_UNWRAP arguments, status.c());                            \
  }                                                                     \
  virtual void name(TERN_UNWRAP parameters) qualifier {                 \
    call(TERN_UNWRAP arguments, MPI_STATUS_IGNORE);                     \
  }
#define TERN_REDUCTION(name)                                                               \
  virtual void name(const void* in, void* out, int count, Type type, const Op& op) const { \
    call(MPI_##name, in, out, count, type, op, handle_);                                   \
  }
#define TERN_EXCHANGE(name)                                                               \
  virtual void name(const void* in, int in_count, Type in_type, void* out, int out_count, \
                    Type out_type) const {                                                \
    call(MPI_##name, in, in_count, in_type, out, out_count, out_type, handle_);           \
  }
#define TERN_ROOTED(name)                                                                 \
  virtual void name(const void* in, int in_count, Type in_type, void* out, int out_count, \
                    Type out_type, int root) const {                                      \
    call(MPI_##name, in, in_count, in_type, out, out_count, out_type, root, handle_);     \
  }
#define TERN_COMM_CLASS(Class, Base) \
 public:                             \
  using Base::Base;                  \
  Class& Clone() const override { return *new Class(get<int>(MPI_Comm_dup, handle_)); }

namespace MPI {

class Intercomm;
class Intracomm;
class Cartcomm;
class Graphcomm;

class Comm {
  TERN_HANDLE_CLASS(Comm, MPI_Comm, check_comm(handle_, code))

  using Copy = int(const Comm&, int, void*, void*, void*, bool&);
  using Delete = int(Comm&, int, void*, void*);
  static int Create_keyval(Copy* copy, Delete* erase, void* state);
  static Errhandler Create_errhandler(void (*function)(Comm&, int*, ...));
  static Intercomm Get_parent();
  static Intercomm Join(int socket);

  virtual Group Get_group() const { return get<int>(MPI_Comm_group, handle_); }
  virtual int Get_rank() const { return get<int>(MPI_Comm_rank, handle_); }
  TERN_REQUEST(Prequest, Bsend_init, const void*)
  TERN_REQUEST(Prequest, Ssend_init, const void*)
  virtual bool Is_inter() const { return get<int>(MPI_Comm_test_inter, handle_) != 0; }
  TERN_REQUEST(Prequest, Rsend_init, const void*)
  TERN_REQUEST(Request, Ibsend, const void*)
  virtual void Abort(int code) const { call(MPI_Abort, handle_, code); }
  virtual void Free() { call(MPI_Comm_free, &handle_); }
  TERN_REQUEST(Prequest, Send_init, const void*)
  TERN_WITH_STATUS(Recv, (void* data, int count, Type type, int source, int tag),
                   (MPI_Recv, data, count, type, source, tag, handle_), const)
  TERN_WITH_STATUS(Sendrecv,
                   (const void* in, int in_count, Type in_type, int dest, int in_tag, void* out,
                    int out_count, Type out_type, int source, int out_tag),
                   (MPI_Sendrecv, in, in_count, in_type, dest, in_tag, out, out_count, out_type,
                    source, out_tag, handle_),
                   const)
  TERN_WITH_STATUS(Sendrecv_replace,
                   (void* data, int count, Type type, int dest, int tag, int source, int out_tag),
                   (MPI_Sendrecv_replace, data, count, type, dest, tag, source, out_tag, handle_),
                   const)
  virtual int Get_topology() const { return get<int>(MPI_Topo_test, handle_); }
  TERN_REQUEST(Request, Isend, const void*)
  TERN_WITH_STATUS(Probe, (int source, int tag), (MPI_Probe, source, tag, handle_), const)
  virtual int Get_size() const { return get<int>(MPI_Comm_size, handle_); }
  TERN_REQUEST(Request, Issend, const void*)
  virtual void Set_errhandler(const Errhandler& handler) {
    call(MPI_Comm_set_errhandler, handle_, handler);
  }
  TERN_SEND(Send)
  TERN_REQUEST(Request, Irsend, const void*)
  TERN_SEND(Ssend)
  TERN_REQUEST(Prequest, Recv_init, void*)
  virtual bool Iprobe(int source, int tag, Status& status) const {
    int flag = 0;
    call(MPI_Iprobe, source, tag, handle_, &flag, status.c());
    return flag != 0;
  }
  virtual bool Iprobe(int source, int tag) const {
    Status ignored(MPI_Status{});
    return Comm::Iprobe(source, tag, ignored);
  }
  TERN_SEND(Bsend)
  TERN_REQUEST(Request, Irecv, void*)
  virtual Errhandler Get_errhandler() const { return get<int>(MPI_Comm_get_errhandler, handle_); }
  TERN_SEND(Rsend)
  virtual void Gatherv(const void* in, int count, Type in_type, void* out, const int* counts,
                       const int* starts, Type out_type, int root) const {
    call(MPI_Gatherv, in, count, in_type, out, counts, starts, out_type, root, handle_);
  }
  virtual void Disconnect() { call(MPI_Comm_disconnect, &handle_); }
  TERN_REDUCTION(Allreduce)
  virtual void Alltoallw(const void* in, const int* in_counts, const int* in_starts,
                         const Datatype* in_types, void* out, const int* out_counts,
                         const int* out_starts, const Datatype* out_types) const {
    const bool inter = get<int>(PMPI_Comm_test_inter, handle_) != 0;
    const int peers = get<int>(inter ? PMPI_Comm_remote_size : PMPI_Comm_size, handle_);
    call(MPI_Alltoallw, in, in_counts, in_starts,
         integers(in_types, in == MPI_IN_PLACE ? 0 : peers).data(), out, out_counts, out_starts,
         integers(out_types, peers).data(), handle_);
  }
  TERN_EXCHANGE(Alltoall)
  virtual bool Get_attr(int key, void* value) const {
    return get<int>(MPI_Comm_get_attr, handle_, key, value) != 0;
  }
  virtual void Barrier() const { call(MPI_Barrier, handle_); }
  virtual void Bcast(void* data, int count, Type type, int root) const {
    call(MPI_Bcast, data, count, type, root, handle_);
  }
  virtual void Set_attr(int key, const void* value) {
    call(MPI_Comm_set_attr, handle_, key, const_cast<void*>(value));
  }
  virtual void Set_name(const char* name) { call(MPI_Comm_set_name, handle_, name); }
  virtual void Alltoallv(const void* in, const int* in_counts, const int* in_starts, Type in_type,
                         void* out, const int* out_counts, const int* out_starts,
                         Type out_type) const {
    call(MPI_Alltoallv, in, in_counts, in_starts, in_type, out, out_counts, out_starts, out_type,
         handle_);
  }
  virtual void Reduce_scatter(const void* in, void* out, const int* counts, Type type,
                              const Op& op) const {
    call(MPI_Reduce_scatter, in, out, counts, type, op, handle_);
  }
  TERN_ROOTED(Scatter)
  TERN_ROOTED(Gather)
  virtual void Reduce(const void* in, void* out, int count, Type type, const Op& op,
                      int root) const {
    call(MPI_Reduce, in, out, count, type, op, root, handle_);
  }
  TERN_EXCHANGE(Allgather)
  virtual void Delete_attr(int key) { call(MPI_Comm_delete_attr, handle_, key); }
  virtual void Scatterv(const void* in, const int* counts, const int* starts, Type in_type,
                        void* out, int count, Type out_type, int root) const {
    call(MPI_Scatterv, in, counts, starts, in_type, out, count, out_type, root, handle_);
  }
  virtual void Get_name(char* name, int& length) const {
    call(MPI_Comm_get_name, handle_, name, &length);
  }
  virtual void Allgatherv(const void* in, int count, Type in_type, void* out, const int* counts,
                          const int* starts, Type out_type) const {
    call(MPI_Allgatherv, in, count, in_type, out, counts, starts, out_type, handle_);
  }
  virtual Comm& Clone() const = 0;
  virtual void Call_errhandler(int code) const;
  TERN_REDUCTION(Reduce_scatter_block)
};

class Nullcomm : public Comm {
  TERN_COMM_CLASS(Nullcomm, Comm)
};

class Intercomm : public Comm {
  TERN_COMM_CLASS(Intercomm, Comm)

  virtual Intracomm Merge(bool high) const;
  virtual Group Get_remote_group() const { return get<int>(MPI_Comm_remote_group, handle_); }
  virtual int Get_remote_size() const { return get<int>(MPI_Comm_remote_size, handle_); }
  virtual Intercomm Split(int color, int key) const {
    return get<int>(MPI_Comm_split, handle_, color, key);
  }
};

class Intracomm : public Comm {
  TERN_COMM_CLASS(Intracomm, Comm)

  virtual Intercomm Create_intercomm(int leader, const Comm& peer, int remote, int tag) const {
    return get<int>(MPI_Intercomm_create, handle_, leader, peer, remote, tag);
  }
  virtual Intracomm Split(int color, int key) const {
    return get<int>(MPI_Comm_split, handle_, color, key);
  }
  virtual Graphcomm Create_graph(int nodes, const int* index, const int* edges, bool reorder) const;
  virtual Cartcomm Create_cart(int dimensions, const int* sizes, const bool* periods,
                               bool reorder) const;
  virtual Intracomm Create(const Group& group) const {
    return get<int>(MPI_Comm_create, handle_, group);
  }
  TERN_REDUCTION(Scan)
  TERN_REDUCTION(Exscan)
  virtual Intercomm Accept(const char* port, const Info& info, int root) const {
    return get<int>(MPI_Comm_accept, port, info, root, handle_);
  }
  virtual Intercomm Connect(const char* port, const Info& info, int root) const {
    return get<int>(MPI_Comm_connect, port, info, root, handle_);
  }
};

class Graphcomm : public Intracomm {
  TERN_COMM_CLASS(Graphcomm, Intracomm)

  virtual void Get_dims(int* nodes, int* edges) const {
    call(MPI_Graphdims_get, handle_, nodes, edges);
  }
  virtual void Get_topo(int max_index, int max_edges, int* index, int* edges) const {
    call(MPI_Graph_get, handle_, max_index, max_edges, index, edges);
  }
  virtual int Map(int nodes, const int* index, const int* edges) const {
    return get<int>(MPI_Graph_map, handle_, nodes, index, edges);
  }
  virtual void Get_neighbors(int rank, int most, int* neighbors) const {
    call(MPI_Graph_neighbors, handle_, rank, most, neighbors);
  }
  virtual int Get_neighbors_count(int rank) const {
    return get<int>(MPI_Graph_neighbors_count, handle_, rank);
  }
};

class Cartcomm : public Intracomm {
  TERN_COMM_CLASS(Cartcomm, Intracomm)

  virtual void Get_coords(int rank, int most, int* coordinates) const {
    call(MPI_Cart_coords, handle_, rank, most, coordinates);
  }
  virtual int Get_cart_rank(const int* coordinates) const {
    return get<int>(MPI_Cart_rank, handle_, coordinates);
  }
  virtual int Get_dim() const { return get<int>(MPI_Cartdim_get, handle_); }
  virtual void Get_topo(int most, int* sizes, bool* periods, int* coordinates) const {
    std::vector<int> flags(std::max(most, 0));
    call(MPI_Cart_get, handle_, most, sizes, flags.data(), coordinates);
    std::copy(flags.begin(), flags.end(), periods);
  }
  virtual int Map(int dimensions, const int* sizes, const bool* periods) const {
    return get<int>(MPI_Cart_map, handle_, dimensions, sizes, integers(periods, dimensions).data());
  }
  virtual Cartcomm Sub(const bool* kept) const {
    const int dimensions = get<int>(PMPI_Cartdim_get, handle_);
    return get<int>(MPI_Cart_sub, handle_, integers(kept, dimensions).data());
  }
  virtual void Shift(int direction, int distance, int& source, int& dest) const {
    call(MPI_Cart_shift, handle_, direction, distance, &source, &dest);
  }
};

}  // namespace MPI
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
