// An intrusive doubly linked list. A node can leave its list without knowing which it is.
#pragma once

#include <cstddef>
#include <utility>

namespace tern {

// An element derives from one Link for each list that it can be on at once; Tag tells them apart.
template <class Tag = void>
struct Link {
  Link* next = nullptr;
  Link* previous = nullptr;

  [[nodiscard]] bool linked() const noexcept { return next != nullptr; }
  void unlink() noexcept {
    previous->next = next;
    next->previous = previous;
    next = nullptr;
  }
  void give_place_to(Link& other) noexcept {
    other = *this;
    previous->next = next->previous = &other;
    next = nullptr;
  }
};

template <class T, class Tag = void>
class List {
 public:
  // The element that an iterator points at may be unlinked before the iterator advances.
  class Iterator {
   public:
    explicit Iterator(Link<Tag>* at) noexcept : at_(at), next_(at->next) {}
    T& operator*() const noexcept { return static_cast<T&>(*at_); }
    Iterator& operator++() noexcept { return *this = Iterator(next_); }
    bool operator==(const Iterator& other) const noexcept { return at_ == other.at_; }

   private:
    Link<Tag>* at_;
    Link<Tag>* next_;
  };

  constexpr List() noexcept : ends_{&ends_, &ends_} {}
  List(const List&) = delete;
  List& operator=(const List&) = delete;

  [[nodiscard]] bool empty() const noexcept { return ends_.next == &ends_; }
  [[nodiscard]] T& front() const noexcept { return static_cast<T&>(*ends_.next); }
  Iterator begin() noexcept { return Iterator(ends_.next); }
  Iterator end() noexcept { return Iterator(&ends_); }

  void push_back(T& element) noexcept {
    Link<Tag>& link = element;
    Link<Tag>* const last = ends_.previous;
    link.next = &ends_;
    link.previous = last;
    last->next = &link;
    ends_.previous = &link;
  }

  T& pop_front() noexcept {
    T& first = front();
    ends_.next->unlink();
    return first;
  }

  // Unlinks the first elements for as long as drop(element) holds, and counts them. It must not
  // change the list.
  template <class Drop>
  [[gnu::always_inline]] std::size_t drop_while(Drop drop) noexcept {
    std::size_t count = 0;
    Link<Tag>* first = ends_.next;
    for (; first != &ends_; ++count) {
      Link<Tag>* const next = first->next;
      if (!drop(static_cast<T&>(*first))) break;
      std::exchange(first, next)->next = nullptr;
    }
    ends_.next = first;
    first->previous = &ends_;
    return count;
  }

 private:
  Link<Tag> ends_;
};

}  // namespace tern
