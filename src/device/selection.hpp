#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/communicator.hpp"
#include "base/reporter.hpp"
#include "device/placement.hpp"

namespace infem {

/// The hardware that the user asked for, in the user's words.
struct DeviceRequest {
  /// cpu, gpu (a real card), auto (a card if every rank has one, else the CPU), cuda, or opencl (any OpenCL device with
  /// double precision, cards first). If empty: INFEM_DEVICE, else cpu.
  std::string device;
  /// Likewise for the linear solves. If empty: INFEM_SOLVES, else wherever the element kernels run.
  std::string solves;
  /// The budget on a card. A fraction ("0.5", "50%") is of the card's free memory and is split among the ranks on it;
  /// a size ("4GiB", "500MB") is for each rank. If empty: all that is free.
  std::string memory;
  /// Takes the whole budget at once, so that no other program can take it later.
  bool reserve_memory = false;
  /// How many cells an element kernel on a card works on at a time, rounded up to whole batches. If 0: what fits.
  std::size_t chunk_cells = 0;
};

/// Opens the devices, one card for each rank of a node in turn; the CPU alone loads no driver. Throws, on every rank,
/// InputError for a word or a budget that it cannot read and ResourceError for a missing device. A card warns through
/// `reporter` when its memory runs low, so `reporter` must outlive the last allocation. Collective.
Placement open_placement(const DeviceRequest& request, const Communicator& communicator,
                         Reporter& reporter = Reporter::silent());

struct DeviceInfo {
  std::string name;
  std::string identity;  ///< the same in every process that sees this hardware: its UUID or PCI address; may be empty
  std::size_t memory_bytes = 0;
  bool is_card = false;  ///< false for a CPU, also behind OpenCL
  bool double_precision = false;
  std::string problem;  ///< why it cannot be used and what to do; empty if it can
};

struct BackendInfo {
  std::string name;     ///< "cpu", "cuda" or "opencl"
  std::string version;  ///< of the driver and its compiler, in words
  std::string problem;  ///< why it is unavailable and what to install; empty if it is available
  std::vector<DeviceInfo> devices;
};

/// Every back end with the devices that this process sees. Each device has to pass a kernel with a known answer.
std::vector<BackendInfo> list_backends();

}  // namespace infem
