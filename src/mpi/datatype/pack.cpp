// Packing by the user. Packed data is the type's bytes in order, with no header.
#include "api/datatype.hpp"
#include "api/interop.hpp"
#include "datatype/checked.hpp"
#include "datatype/cursor.hpp"
#include "datatype/external32.hpp"
#include "datatype/gpu_buffer.hpp"
#include "datatype/host_image.hpp"

namespace tern::mpi {
namespace {

// Takes the next `length` bytes of the user's packed buffer. `side` is "in" or "out".
[[gnu::always_inline]] inline std::byte* claim(const void* buffer, Count size, Count& position,
                                               Count length, const char* side) {
  check_not_negative(position, "position", MPI_ERR_ARG);
  if (length == 0) return nullptr;
  if (size < position || length > size - position) {
    fail(MPI_ERR_TRUNCATE,
         "the data needs {} bytes from position {}, but {}size is {}; pass a larger buffer or a "
         "smaller count",
         length, position, side, size);
  }
  if (buffer == nullptr || buffer == MPI_IN_PLACE) {
    fail(MPI_ERR_BUFFER, "{}buf is null or MPI_IN_PLACE; pass the packed buffer's address", side);
  }
  position += length;
  return static_cast<std::byte*>(const_cast<void*>(buffer)) + (position - length);
}

Count external_size(std::string_view datarep, Count count, const Datatype& type) {
  if (datarep != "external32") {
    fail(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is \"{}\"; the only one is \"external32\"", datarep);
  }
  return checked_product(count, type.external_size);
}

}  // namespace

void pack(const Buffer& inbuf, void* outbuf, Count outsize, Count& position, Comm& /*comm*/) {
  const Count length = checked_product(inbuf.count, inbuf.type->size);
  copy_buffer(inbuf, Buffer::of_bytes(claim(outbuf, outsize, position, length, "out"), length),
              length);
}

void unpack(const void* inbuf, Count insize, Count& position, const Buffer& outbuf,
            Comm& /*comm*/) {
  const Count length = checked_product(outbuf.count, outbuf.type->size);
  copy_buffer(Buffer::of_bytes(claim(inbuf, insize, position, length, "in"), length), outbuf,
              length);
}

void copy_local(const Buffer& inbuf, const Buffer& outbuf) {
  if (inbuf.bytes() > outbuf.bytes()) {
    fail(MPI_ERR_TRUNCATE, "inbuf has {} bytes, but outbuf has room for {}; pass a larger one",
         inbuf.bytes(), outbuf.bytes());
  }
  copy_buffer(inbuf, outbuf, inbuf.bytes());
}

void pack_size(Count incount, Datatype& datatype, Comm& /*comm*/, Count& size) {
  size = checked_product(incount, datatype.size);
}

void pack_external(std::string_view datarep, const Buffer& inbuf, void* outbuf, Count outsize,
                   Count& position) {
  const Count length = external_size(datarep, inbuf.count, *inbuf.type);
  const Buffer packed = Buffer::of_bytes(claim(outbuf, outsize, position, length, "out"), length);
  if (!on_gpu(packed)) return pack_external32(inbuf, packed.first_byte());
  const HostImage image(length, *packed.type);
  pack_external32(inbuf, image.buffer().first_byte());
  copy_buffer(image.buffer(), packed, length);
}

void unpack_external(std::string_view datarep, const void* inbuf, Count insize, Count& position,
                     const Buffer& outbuf) {
  const Count length = external_size(datarep, outbuf.count, *outbuf.type);
  const Buffer packed = Buffer::of_bytes(claim(inbuf, insize, position, length, "in"), length);
  if (!on_gpu(packed)) return unpack_external32(packed.first_byte(), outbuf);
  const HostImage image(length, *packed.type);
  copy_buffer(packed, image.buffer(), length);
  unpack_external32(image.buffer().first_byte(), outbuf);
}

void pack_external_size(std::string_view datarep, Count incount, Datatype& datatype, Count& size) {
  size = external_size(datarep, incount, datatype);
}

}  // namespace tern::mpi
