// The user's reduction operations, and local reduction.
#include "api/datatype.hpp"
#include "datatype/op.hpp"

namespace tern::mpi {

void op_create(MPI_User_function* user_fn, bool commute, Ref<Op>& op) {
  op = make_ref<Op>(user_fn, commute);
}

void op_create_c(MPI_User_function_c* user_fn, bool commute, Ref<Op>& op) {
  op = make_ref<Op>(user_fn, commute);
}

void op_free(Op& /*op*/) {}

void op_commutative(Op& op, bool& commute) { commute = op.commutative; }

void reduce_local(const void* inbuf, const Buffer& inoutbuf, Op& op) {
  const Datatype& type = *inoutbuf.type;
  op.check(type);
  if (inoutbuf.count == 0) return;
  checked_buffer(inbuf, inoutbuf.count, type.handle(), {"inbuf", "count", "datatype"});
  if (inbuf == inoutbuf.base && type.size != 0) {
    fail(MPI_ERR_BUFFER, "inbuf and inoutbuf are the same; pass two separate buffers");
  }
  if (op.is_predefined()) return op.apply(inbuf, inoutbuf.base, inoutbuf.count, type);
  // The user's function may free the operation or the type.
  const Ref<Op> kept_op = &op;
  const Ref<const Datatype> kept_type = &type;
  op.apply(inbuf, inoutbuf.base, inoutbuf.count, type);
}

}  // namespace tern::mpi
