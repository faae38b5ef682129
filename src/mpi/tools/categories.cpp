// Categories: "tern", and within it one for each section of the settings.

#include "api/tools.hpp"
#include "mpi/tools/catalogue.hpp"
#include "mpi/tools/support.hpp"

namespace tern::mpi {
namespace {

using namespace tools;
using Names = std::vector<std::string_view>;

struct Category {
  std::string_view name;
  std::string_view meaning;
  std::string_view parent;
};

struct Categories : std::vector<Category> {
  Categories() {
    push_back({"tern", "Everything that Tern MPI offers to tools.", ""});
    for (const SettingDescription& setting : control_variables()) {
      if (setting.section == back().name) continue;
      push_back({setting.section, setting.section_meaning, front().name});
    }
  }
};

template <class All, class Projection>
Names names_of(const All& all, Projection projection) {
  Names names(all.size());
  std::ranges::transform(all, names.begin(), projection);
  return names;
}

Names categories_of_control_variables() {
  return names_of(control_variables(), &SettingDescription::section);
}

Names categories_of_categories() { return names_of(lasting<Categories>(), &Category::parent); }

// `categories` has the category of each thing of one kind.
int count_in(int cat_index, const Names& categories) {
  return static_cast<int>(
      std::ranges::count(categories, at(lasting<Categories>(), cat_index).name));
}

void list(int cat_index, const Names& categories, int len, int* indices) {
  const std::string_view name = at(lasting<Categories>(), cat_index).name;
  if (len < 0 || (len > 0 && indices == nullptr)) refuse(MPI_T_ERR_INVALID);
  for (int index = 0, listed = 0; index < std::ssize(categories) && listed < len; ++index) {
    if (categories[index] == name) indices[listed++] = index;
  }
}

}  // namespace

// Nothing else is ever added.
void t_category_changed(int* update_number) { t_pvar_get_num(update_number); }

void t_category_get_num(int* num_cat) { *num_cat = static_cast<int>(lasting<Categories>().size()); }

void t_category_get_index(const char* name, int* cat_index) {
  *cat_index = index_where(lasting<Categories>(), [&](auto& each) { return each.name == name; });
}

void t_category_get_info(int cat_index, char* name, int* name_len, char* desc, int* desc_len,
                         int* num_cvars, int* num_pvars, int* num_categories) {
  const Category& category = at(lasting<Categories>(), cat_index);
  give_string(category.name, name, name_len);
  give_string(category.meaning, desc, desc_len);
  give(num_cvars, count_in(cat_index, categories_of_control_variables()));
  give(num_pvars, count_in(cat_index, categories_of_performance_variables()));
  give(num_categories, count_in(cat_index, categories_of_categories()));
}

void t_category_get_num_events(int cat_index, int* num_events) {
  *num_events = count_in(cat_index, categories_of_events());
}

void t_category_get_cvars(int cat_index, int len, int* indices) {
  list(cat_index, categories_of_control_variables(), len, indices);
}

void t_category_get_pvars(int cat_index, int len, int* indices) {
  list(cat_index, categories_of_performance_variables(), len, indices);
}

void t_category_get_events(int cat_index, int len, int* indices) {
  list(cat_index, categories_of_events(), len, indices);
}

void t_category_get_categories(int cat_index, int len, int* indices) {
  list(cat_index, categories_of_categories(), len, indices);
}

}  // namespace tern::mpi
