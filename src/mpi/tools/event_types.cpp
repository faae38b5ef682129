// What a tool can ask about the types of event, their one source, and the one enumeration, which
// names an event's elements.

#include <fmt/format.h>

#include "api/tools.hpp"
#include "mpi/tools/catalogue.hpp"
#include "mpi/tools/support.hpp"
#include "mpi/tools/transfer_event.hpp"

namespace tern::mpi {
namespace {

using namespace tools;

MPI_T_enum element_names() {
  static const auto handle = reinterpret_cast<MPI_T_enum>(next_handle());
  return handle;
}

void check_enum(MPI_T_enum enumtype) {
  if (enumtype != element_names()) refuse(MPI_T_ERR_INVALID_HANDLE);
}

void check_source(int source_index) {
  if (source_index != 0) refuse(MPI_T_ERR_INVALID_INDEX);
}

Ref<Info> names_of_codes() {
  Ref<Info> info = make_ref<Info>();
  for (const Element& element : transfer_elements()) {
    if (element.codes.empty()) continue;
    info->set(element.name, fmt::format("{}", fmt::join(element.codes, ",")));
  }
  return info;
}

}  // namespace

std::vector<std::string_view> tools::categories_of_events() {
  return {event_types().size(), "statistics"};
}

void t_enum_get_info(MPI_T_enum enumtype, int* num, char* name, int* name_len) {
  check_enum(enumtype);
  *num = static_cast<int>(transfer_elements().size());
  give_string("transfer_elements", name, name_len);
}

void t_enum_get_item(MPI_T_enum enumtype, int index, int* value, char* name, int* name_len) {
  check_enum(enumtype);
  give_string(at(transfer_elements(), index).name, name, name_len);
  *value = index;
}

void t_source_get_num(int* num_sources) { *num_sources = 1; }

void t_source_get_info(int source_index, char* name, int* name_len, char* desc, int* desc_len,
                       MPI_T_source_order* ordering, MPI_Count* ticks_per_second,
                       MPI_Count* max_ticks, MPI_Info* info) {
  check_source(source_index);
  give_string("monotonic_clock", name, name_len);
  give_string("The library, by this host's CLOCK_MONOTONIC in nanoseconds.", desc, desc_len);
  give(ordering, MPI_T_SOURCE_ORDERED);
  give(ticks_per_second, kSecond);
  give(max_ticks, kNever);
  if (info != nullptr) *info = give_handle(make_ref<Info>().get());
}

void t_source_get_timestamp(int source_index, MPI_Count* timestamp) {
  check_source(source_index);
  *timestamp = now();
}

void t_event_get_num(int* num_events) { *num_events = static_cast<int>(event_types().size()); }

void t_event_get_index(const char* name, int* event_index) {
  *event_index = index_where(event_types(), [&](auto& type) { return type.name == name; });
}

void t_event_get_info(int event_index, char* name, int* name_len, int* verbosity,
                      MPI_Datatype* datatypes, MPI_Aint* displacements, int* num_elements,
                      MPI_T_enum* enumtype, MPI_Info* info, char* desc, int* desc_len, int* bind) {
  const EventType& type = at(event_types(), event_index);
  give_string(type.name, name, name_len);
  give(verbosity, MPI_T_VERBOSITY_USER_DETAIL);
  if (num_elements != nullptr) {
    const std::span<const Element> elements = transfer_elements();
    for (int index = 0; index < *num_elements && index < std::ssize(elements); ++index) {
      if (datatypes != nullptr) datatypes[index] = elements[index].datatype;
      if (displacements != nullptr) displacements[index] = elements[index].offset;
    }
    *num_elements = static_cast<int>(elements.size());
  }
  give(enumtype, element_names());
  if (info != nullptr) *info = give_handle(names_of_codes().get());
  give_string(type.meaning, desc, desc_len);
  give(bind, type.of_comm ? MPI_T_BIND_MPI_COMM : MPI_T_BIND_NO_OBJECT);
}

}  // namespace tern::mpi
