// Records a constructor's arguments, in order, for MPI_Type_get_contents.
#pragma once

#include <memory>
#include <span>

#include "datatype/datatype.hpp"
#include "util/integers.hpp"

namespace tern::mpi {

// The three kinds of number differ in the array that they go to: a large-count constructor's
// counts and addresses are both large counts.
class Recorder {
 public:
  explicit Recorder(int combiner, bool large = false) : large_(large) {
    contents_->combiner = combiner;
  }

  Recorder& integer(Count value) {
    contents_->integers.push_back(static_cast<int>(value));
    return *this;
  }
  Recorder& count(Count value) { return large_ ? address(value) : integer(value); }
  Recorder& address(Aint value) {
    (large_ ? contents_->large_counts : contents_->addresses).push_back(value);
    return *this;
  }
  Recorder& integers(Integers values) { return each(&Recorder::integer, values); }
  Recorder& counts(Integers values) { return each(&Recorder::count, values); }
  Recorder& addresses(Integers values) { return each(&Recorder::address, values); }

  // Ends the record with the old types, and gives it to the new one.
  void attach(Datatype& made, std::span<Datatype* const> old_types) {
    contents_->types.assign(old_types.begin(), old_types.end());
    made.contents = std::move(contents_);
  }
  void attach(Datatype& made, Datatype& old_type) {
    Datatype* const only = &old_type;
    attach(made, {&only, 1});
  }

 private:
  Recorder& each(Recorder& (Recorder::*record)(Count), Integers values) {
    for (std::size_t i = 0; i < values.size(); ++i) (this->*record)(values[i]);
    return *this;
  }

  std::unique_ptr<Contents> contents_ = std::make_unique<Contents>();
  bool large_;
};

}  // namespace tern::mpi
