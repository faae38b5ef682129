// A netmod that stands in for ranks that do not exist: each sends back what it is sent. That is
// enough for a collective in which ranks exchange in pairs.

#include <bit>
#include <map>
#include <tern/netmod.hpp>
#include <utility>

#include "mpid/nemesis/record.hpp"

namespace {

using namespace tern::netmod;

class Mirror final : public Netmod {
 public:
  explicit Mirror(Host& host) : host_(host) {}

  std::string address(Reach /*reach*/) override { return "here"; }

  Endpoint* connect(ProcessName name, std::string_view /*address*/,
                    const Secret& /*secret*/) override {
    Image& image = images_[name];
    image.name = name;
    return &image;
  }

  Sent send(Endpoint& endpoint, const Header& header, std::span<const std::byte> payload,
            void* /*token*/, bool /*may_defer*/) noexcept override {
    const ProcessName name = static_cast<Image&>(endpoint).name;
    auto reply = std::bit_cast<tern::nemesis::Header>(header);
    reply.source = static_cast<int>(name.rank);
    replies_.push_back({name, std::bit_cast<Header>(reply), {payload.begin(), payload.end()}});
    return Sent::done;
  }

  bool poll(Endpoint* /*expected*/) noexcept override {
    const std::vector<Reply> due = std::exchange(replies_, {});
    for (const Reply& reply : due) {
      Peer& peer = *host_.attach(reply.from);
      host_.deliver(peer, reply.header, reply.payload);
      host_.detach(peer);
    }
    return !due.empty();
  }

  [[nodiscard]] Activity activity() const noexcept override {
    return replies_.empty() ? Activity::connected : Activity::sending;
  }
  Sleep arm() noexcept override { return {-1, replies_.empty() ? -1 : 0}; }
  void release(Endpoint& /*endpoint*/) noexcept override {}
  bool close() noexcept override { return true; }

 private:
  struct Image : Endpoint {
    ProcessName name;
  };
  struct Reply {
    ProcessName from;
    Header header;
    std::vector<std::byte> payload;
  };

  Host& host_;
  std::map<ProcessName, Image> images_;
  std::vector<Reply> replies_;
};

std::unique_ptr<Netmod> create(Host& host, const Options& /*options*/) {
  return std::make_unique<Mirror>(host);
}

}  // namespace

const Plugin tern_netmod{kInterfaceVersion, create, nullptr};
