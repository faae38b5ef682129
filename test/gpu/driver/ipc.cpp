// Sharing device memory: the importer maps the exporter's memory file, which it finds in /proc.

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "gpu/driver/driver.hpp"

namespace cuda {

namespace {

// What a handle holds. A copy goes before the allocation's bytes in the file, until it is freed.
struct Export {
  std::int64_t process;
  std::int64_t file;
  std::int64_t device;
  std::uint64_t id;
  std::size_t file_offset;
  std::size_t size;
  char* address;
};
static_assert(sizeof(Export) <= sizeof(IpcHandle));

struct ExportersFile {
  explicit ExportersFile(const Export& from)
      : descriptor(open(
            ("/proc/" + std::to_string(from.process) + "/fd/" + std::to_string(from.file)).c_str(),
            O_RDWR | O_CLOEXEC)) {}
  ExportersFile(const ExportersFile&) = delete;
  ~ExportersFile() { close(descriptor); }

  bool still_has(const Export& from) const {
    Export mark{};
    return pread(descriptor, &mark, sizeof mark, from.file_offset - kPage) == sizeof mark &&
           std::memcmp(&mark, &from, sizeof mark) == 0;
  }

  int descriptor;
};

Allocation* overlapping_import(const Export& from, Context context) {
  for (const auto& [address, each] : driver().allocations) {
    if (each->exporter == from.process && each->context == context &&
        each->exporter_address < from.address + from.size &&
        from.address < each->exporter_address + each->size) {
      return each.get();
    }
  }
  return nullptr;
}

Allocation& of_current_context(void* base, Kind kind) {
  Context context = current_context();
  Allocation& found = allocation_from(base, {kind});
  require(found.context == context, kInvalidContext, "the memory is of another context");
  return found;
}

}  // namespace

Result cuIpcGetMemHandle(IpcHandle* handle, void* address) {
  return enter(__func__, [&] {
    const Allocation& own = of_current_context(address, Kind::kDevice);
    const Export made{getpid(),        driver().file, own.device, own.id,
                      own.file_offset, own.size,      own.address};
    if (pwrite(driver().file, &made, sizeof made, own.file_offset - kPage) != sizeof made) {
      fault("cannot write to the memory file");
    }
    *handle = {};
    std::memcpy(handle, &made, sizeof made);
  });
}

Result cuIpcOpenMemHandle_v2(void** address, IpcHandle handle, unsigned flags) {
  return enter(__func__, [&] {
    Context context = current_context();
    Export from{};
    std::memcpy(&from, &handle, sizeof from);
    require(flags == kLazyPeerAccess, kInvalidValue, "the flags must be 1");
    require(from.process != getpid(), kInvalidContext, "the handle is this process's own");
    const ExportersFile file(from);
    require(file.still_has(from), kInvalidHandle, "the handle's memory is gone");
    if (Allocation* open = overlapping_import(from, context)) {
      require(open->exporter_id == from.id, kAlreadyMapped, "a stale mapping is still open");
      ++open->opens;
      *address = open->address;
      return;
    }
    Allocation made{Kind::kImported, context, static_cast<int>(from.device), from.size};
    made.backing = map_file(file.descriptor, from.file_offset, from.size);
    made.address = reserve_addresses(from.size);
    made.exporter = static_cast<int>(from.process);
    made.exporter_address = from.address;
    made.exporter_id = from.id;
    *address = publish(made);
  });
}

Result cuIpcCloseMemHandle(void* address) {
  return enter(__func__, [&] {
    drain(of_current_context(address, Kind::kImported).context);
    Allocation& mapping = of_current_context(address, Kind::kImported);
    if (--mapping.opens == 0) release(mapping);
  });
}

}  // namespace cuda
