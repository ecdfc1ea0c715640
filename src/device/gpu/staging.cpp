#include "device/gpu/staging.hpp"

#include <algorithm>

namespace infem {

Staging::Staging(Driver& driver) : driver_(driver), ring_(driver.pin(segment_count * segment_bytes)) {
  for (auto& event : copied_) event = driver_.make_event();
}

std::span<std::byte> Staging::take(std::size_t bytes) {
  constexpr std::size_t alignment = 64;
  bytes = std::min(bytes, segment_bytes);
  if (used_ + bytes > segment_bytes) {
    copied_[segment_]->record();
    segment_ = (segment_ + 1) % segment_count;
    copied_[segment_]->wait();
    used_ = 0;
  }
  const std::span<std::byte> piece = ring_.subspan(segment_ * segment_bytes + used_, bytes);
  used_ += (bytes + alignment - 1) / alignment * alignment;
  return piece;
}

void Staging::upload(std::span<const std::byte> host, void* handle, std::size_t offset) {
  for (std::size_t done = 0; done < host.size();) {
    const std::span<std::byte> piece = take(host.size() - done);
    std::ranges::copy(host.subspan(done, piece.size()), piece.begin());
    driver_.queue_upload(piece, handle, offset + done);
    done += piece.size();
  }
}

void Staging::download(void* handle, std::size_t offset, std::span<std::byte> host) {
  std::span<std::byte> earlier;  // in flight; only the last piece is less than a segment
  std::size_t done = 0;
  while (done < host.size()) {
    const std::size_t earlier_segment = segment_;
    const std::span<std::byte> piece = take(host.size() - done);
    driver_.queue_download(handle, offset + done, piece);
    if (!earlier.empty()) {
      copied_[earlier_segment]->wait();
      std::ranges::copy(earlier, &host[done - earlier.size()]);
    }
    earlier = piece;
    done += piece.size();
  }
  driver_.synchronize();
  std::ranges::copy(earlier, host.last(earlier.size()).begin());
  used_ = 0;  // nothing is in flight
}

}  // namespace infem
