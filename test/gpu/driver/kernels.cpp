// Modules and kernels. No PTX is run: a kernel named tern_OP_TYPE takes (a, b, out, count), and
// sets out[i] = a[i] OP b[i].

#include <algorithm>
#include <cmath>
#include <string_view>

#include "gpu/driver/driver.hpp"

namespace cuda {

namespace {

enum Operation { kSum, kProd, kMax, kMin, kLand, kLor, kLxor, kBand, kBor, kBxor };
constexpr std::string_view kOperations[] = {"sum", "prod", "max",  "min", "land",
                                            "lor", "lxor", "band", "bor", "bxor"};

template <class T>
T combine(int operation, T a, T b) {
  // Integers wrap.
  using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  if (operation == kSum) return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
  if (operation == kProd) return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
  if (operation == kLand) return a != 0 && b != 0;
  if (operation == kLor) return a != 0 || b != 0;
  if (operation == kLxor) return (a != 0) != (b != 0);
  if constexpr (std::is_integral_v<T>) {
    if (operation == kBand) return a & b;
    if (operation == kBor) return a | b;
    if (operation == kBxor) return a ^ b;
  } else if (std::isnan(a) || std::isnan(b)) {
    return NAN;
  }
  return operation == kMax ? std::max(a, b) : std::min(a, b);
}

struct Half {
  std::uint16_t bits;
};

double widen(Half half) {
  const int exponent = half.bits >> 10 & 31;
  const int fraction = half.bits & 1023;
  double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return half.bits >> 15 != 0 ? -size : size;
}

Half narrow(double value) {
  if (std::isnan(value)) return {0x7fff};
  const double size = std::min(std::fabs(value), 65536.0);  // whose bits come out as infinity's
  const int exponent = std::max(std::ilogb(size), -14);
  const int bits = (exponent + 14) * 1024 + std::lrint(std::ldexp(size, 10 - exponent));
  return {static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0))};
}

Half combine(int operation, Half a, Half b) {
  return narrow(combine(operation, widen(a), widen(b)));
}

template <class T>
void reduce(int operation, const void* a, const void* b, void* out, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    static_cast<T*>(out)[i] =
        combine(operation, static_cast<const T*>(a)[i], static_cast<const T*>(b)[i]);
  }
}

struct Type {
  std::string_view name;
  decltype(KernelState::run) run;
  std::size_t size;
};

template <class T>
constexpr Type type(std::string_view name) {
  return {name, reduce<T>, sizeof(T)};
}

constexpr Type kTypes[] = {
    type<std::int8_t>("s8"),    type<std::int16_t>("s16"),  type<std::int32_t>("s32"),
    type<std::int64_t>("s64"),  type<std::uint8_t>("u8"),   type<std::uint16_t>("u16"),
    type<std::uint32_t>("u32"), type<std::uint64_t>("u64"), type<Half>("f16"),
    type<float>("f32"),         type<double>("f64")};

Range operand(void* argument, std::size_t count, std::size_t element_size) {
  char* address = *static_cast<char**>(argument);
  if (reinterpret_cast<std::uintptr_t>(address) % element_size != 0) {
    fault("a kernel's operand is misaligned");
  }
  try {
    Range range = range_at(address, count * element_size);
    require(range.on_device(), kInvalidValue, "a kernel's operand is not device memory");
    return range;
  } catch (const Refusal& refusal) {
    fault(refusal.rule);
  }
}

}  // namespace

Result cuModuleLoadData(Module* module, const void* text) {
  return enter(__func__, [&] {
    const std::string ptx = static_cast<const char*>(text);
    drain(current_context());
    require(ptx.find(".version") != ptx.npos && ptx.find(".target") != ptx.npos, kInvalidPtx,
            "the text has no .version or no .target");
    *module = &driver().modules.emplace_back(ModuleState{owned_by_current(), ptx});
  });
}

Result cuModuleGetFunction(Kernel* kernel, Module module, const char* name) {
  return enter(__func__, [&] {
    current_context();
    require_alive(module);
    require(module->text.find(name) != std::string::npos, kNotFound, "not in the module");
    for (const Type& each : kTypes) {
      for (int operation = 0; operation <= (each.name[0] == 'f' ? kLxor : kBxor); ++operation) {
        if (name !=
            std::string("tern_").append(kOperations[operation]).append("_").append(each.name)) {
          continue;
        }
        *kernel = &driver().kernels.emplace_back(
            KernelState{{module->context, module->context_id}, each.run, operation, each.size});
        return;
      }
    }
    require(false, kNotFound, "the stand-in cannot tell what a kernel of this name does");
  });
}

Result cuLaunchKernel(Kernel kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z,
                      unsigned /*shared_bytes*/, Stream stream, void** arguments, void** extra) {
  return enter(__func__, [&] {
    stream = admit(stream);
    require_alive(kernel);
    require(kernel->context == current_context() && kernel->context == stream->context,
            kInvalidHandle, "the kernel and the stream must be of the current context");
    const std::uint64_t threads = std::uint64_t{block_x} * block_y * block_z;
    require(grid_x != 0 && grid_x <= INT32_MAX && grid_y != 0 && grid_z != 0 && threads != 0 &&
                threads <= 1024,
            kInvalidValue, "the grid or the block is out of range");
    require(arguments != nullptr && extra == nullptr, kInvalidValue, "no list of arguments");
    const std::uint64_t count = *static_cast<std::uint64_t*>(arguments[3]);
    if (count == 0) return;
    const auto at = [&](int i) { return operand(arguments[i], count, kernel->element_size); };
    submit(stream, [kernel, count, a = at(0), b = at(1), out = at(2)] {
      kernel->run(kernel->operation, a.bytes(), b.bytes(), out.bytes(), count);
      return true;
    });
  });
}

}  // namespace cuda
