// A window's group, name, hints and error handler.

#include <array>

#include "api/communicator.hpp"
#include "api/rma.hpp"
#include "comm/group.hpp"
#include "mpi/errors/handlers.hpp"
#include "mpi/memory/kinds.hpp"
#include "util/parse.hpp"

namespace tern {
namespace {

// Each gives the value as a window reports it, or nothing if it is not one of the hint's.
using Reading = std::optional<std::string>;

Reading read_boolean(const std::string& text) {
  return text == "true" || text == "false" ? Reading(text) : std::nullopt;
}

Reading read_ops(const std::string& text) {
  return text == "same_op" || text == "same_op_no_op" ? Reading(text) : std::nullopt;
}

Reading read_digits(const std::string& text) {
  const bool digits = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  return digits ? Reading(text) : std::nullopt;
}

Reading read_ordering(const std::string& text) {
  if (text == "none") return text;
  std::string orders;
  std::string rest = text;
  for (const std::string_view order : {"rar", "raw", "war", "waw"}) {
    const std::size_t found = rest.find(order);
    if (found == std::string::npos) continue;
    rest.erase(found, order.size());
    orders.append(orders.empty() ? "" : ",").append(order);
  }
  const bool understood = !orders.empty() && rest.find_first_not_of(", \t") == std::string::npos;
  return understood ? Reading(orders) : std::nullopt;
}

struct Hint {
  std::string_view key;
  std::string_view usual;  // empty if it is reported only when given
  Reading (*read)(const std::string& text);
  bool only_at_creation;
};

constexpr std::array kHints{
    Hint{"no_locks", "false", read_boolean, false},
    Hint{"accumulate_ordering", "rar,raw,war,waw", read_ordering, false},
    Hint{"accumulate_ops", "same_op_no_op", read_ops, false},
    Hint{"mpi_accumulate_granularity", "0", read_digits, false},
    Hint{"same_size", "false", read_boolean, true},
    Hint{"same_disp_unit", "false", read_boolean, true},
    Hint{"alloc_shared_noncontig", "false", read_boolean, true},
    Hint{"mpi_minimum_memory_alignment", "", read_digits, true},
};

}  // namespace

void rma::apply_hints(Window& window, const Info* info, bool creating) {
  mpi::take_asserted_memory_kinds(info, window.asserted_memory_kinds);
  for (const auto& [key, usual, read, only_at_creation] : kHints) {
    const auto given = hint(info, key);
    if (!given || (only_at_creation && !creating)) continue;
    const Reading value = read(lower_case(trimmed(*given)));
    if (!value || *value == hint(window.hints.get(), key).value_or(usual)) continue;
    if (!window.hints) window.hints = make_ref<Info>();
    window.hints->set(key, *value);
  }
}

namespace mpi {

void win_set_info(Window& win, const Info* info) { rma::apply_hints(win, info, false); }

void win_get_info(Window& win, Ref<Info>& info_used) {
  info_used = make_ref<Info>();
  for (const Hint& known : kHints) {
    const std::string_view value = hint(win.hints.get(), known.key).value_or(known.usual);
    if (!value.empty()) info_used->set(known.key, value);
  }
  report_memory_kinds(*info_used, win.comm().session.get(), win.asserted_memory_kinds);
}

void win_get_group(Window& win, Ref<Group>& group) {
  group = Group::of(win.comm().members, win.comm().session);
}

void win_get_name(Window* win, std::string& win_name) {
  win_name = win == nullptr ? "MPI_WIN_NULL" : win->comm().name;
}

void win_set_name(Window& win, std::string_view win_name) {
  // Reports name the window by its communicator.
  comm_set_name(win.comm(), win_name);
}

void win_create_errhandler(MPI_Win_errhandler_function* function, Ref<ErrorHandler>& errhandler) {
  errhandler = make_ref<ErrorHandler>(ErrorHandler::Subject::window, function);
}

void win_set_errhandler(Window& win, ErrorHandler& errhandler) {
  set_handler(win.error_handler, errhandler, ErrorHandler::Subject::window);
}

void win_get_errhandler(Window& win, Ref<ErrorHandler>& errhandler) {
  errhandler = or_initial(win.error_handler);
}

void win_call_errhandler(Window& win, int errorcode) {
  call_handler(error_target(win), errorcode, "MPI_Win_call_errhandler");
}

}  // namespace mpi
}  // namespace tern
