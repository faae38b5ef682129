#include "gpu/cuda_kernels.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tern::gpu::cuda {
namespace {

// A step combines %a and %b into %a. {0} is the registers' type, and {1} their width.
struct Step {
  MPI_Op op;
  const char* name;
  const char* on_integers;
  const char* on_floats;  // rounded one by one, as on the host
};

#define TERN_LOGICAL(join) \
  "setp.ne.{0} %p, %a, 0; setp.ne." join ".{0} %p, %b, 0, %p; selp.{0} %a, 1, 0, %p;"
// As the host's kernels do, these give NaN if either operand is.
#define TERN_EXTREME(better) \
  "setp.nan.{0} %p, %a, %a; setp." better ".or.{0} %p, %a, %b, %p; selp.{0} %a, %a, %b, %p;"
constexpr Step kSteps[] = {
    {MPI_SUM, "sum", "add.{0} %a, %a, %b;", "add.rn.{0} %a, %a, %b;"},
    {MPI_PROD, "prod", "mul.lo.{0} %a, %a, %b;", "mul.rn.{0} %a, %a, %b;"},
    {MPI_MAX, "max", "max.{0} %a, %a, %b;", TERN_EXTREME("gt")},
    {MPI_MIN, "min", "min.{0} %a, %a, %b;", TERN_EXTREME("lt")},
    {MPI_LAND, "land", TERN_LOGICAL("and"), nullptr},
    {MPI_LOR, "lor", TERN_LOGICAL("or"), nullptr},
    {MPI_LXOR, "lxor", TERN_LOGICAL("xor"), nullptr},
    {MPI_BAND, "band", "and.b{1} %a, %a, %b;", nullptr},
    {MPI_BOR, "bor", "or.b{1} %a, %a, %b;", nullptr},
    {MPI_BXOR, "bxor", "xor.b{1} %a, %a, %b;", nullptr},
};
#undef TERN_LOGICAL
#undef TERN_EXTREME

constexpr char kLoop[] = R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry {name}(.param .u64 a, .param .u64 b, .param .u64 out, .param .u64 count) {{
  .reg .{held} %a, %b;
  .reg .b16 %half;
  .reg .pred %p;
  .reg .u32 %block, %blocks, %thread, %threads;
  .reg .u64 %left, %right, %out, %count, %index, %leap, %at;
  ld.param.u64 %left, [a]; ld.param.u64 %right, [b];
  ld.param.u64 %out, [out]; ld.param.u64 %count, [count];
  mov.u32 %block, %ctaid.x; mov.u32 %blocks, %nctaid.x;
  mov.u32 %thread, %tid.x; mov.u32 %threads, %ntid.x;
  cvt.u64.u32 %index, %thread;
  mad.wide.u32 %index, %block, %threads, %index;
  mul.wide.u32 %leap, %blocks, %threads;
next:
  setp.ge.u64 %p, %index, %count;
  @%p ret;
  mad.lo.u64 %at, %index, {width}, %left; {load_a}
  mad.lo.u64 %at, %index, {width}, %right; {load_b}
  {step}
  mad.lo.u64 %at, %index, {width}, %out; {store}
  add.u64 %index, %index, %leap;
  bra next;
}}
)";

}  // namespace

std::optional<KernelText> kernel_for(const Reduction& reduction) {
  const bool floating = reduction.number == Reduction::Number::floating;
  const Step* const step = std::ranges::find(kSteps, reduction.op, &Step::op);
  if (step == std::end(kSteps) || (floating && step->on_floats == nullptr)) return std::nullopt;

  // Short numbers are widened in registers.
  const char letter = "suf"[static_cast<int>(reduction.number)];
  const std::size_t bits = std::max<std::size_t>(32, 8 * reduction.width);
  const std::string stored = fmt::format("{}{}", letter, 8 * reduction.width);
  const std::string held = fmt::format("{}{}", letter, bits);
  const bool half = stored == "f16";
  const auto load = [&](const char* into) {
    return half ? fmt::format("ld.b16 %half, [%at]; cvt.f32.f16 {}, %half;", into)
                : fmt::format("ld.{} {}, [%at];", stored, into);
  };
  const std::string store = half ? "cvt.rn.f16.f32 %half, %a; st.b16 [%at], %half;"
                                 : fmt::format("st.{} [%at], %a;", stored);
  const std::string name = fmt::format("tern_{}_{}", step->name, stored);
  const std::string combine =
      fmt::format(fmt::runtime(floating ? step->on_floats : step->on_integers), held, bits);
  return KernelText{name,
                    fmt::format(fmt::runtime(kLoop), fmt::arg("name", name), fmt::arg("held", held),
                                fmt::arg("width", reduction.width), fmt::arg("load_a", load("%a")),
                                fmt::arg("load_b", load("%b")), fmt::arg("step", combine),
                                fmt::arg("store", store))};
}

}  // namespace tern::gpu::cuda
