#include "faults.h"

#include <array>
#include <atomic>
#include <map>
#include <thread>
#include <unordered_map>

#include "fork_safe_mutex.h"
#include "streams.h"

namespace bridge {
namespace {

using FaultWords = std::array<int64_t, 3>;

struct FaultRecord {
  BgMemory memory = nullptr;
  // A dedicated stream, so that reading the record does not wait for queued work.
  BgStream stream = nullptr;
  // For each stream with queued kernels that may fault, the serial number of the last such launch.
  std::unordered_map<c10::Stream, uint64_t> watched;
};

using RecordKey = std::pair<c10::DeviceIndex, std::thread::id>;

// A synchronous driver gets a record for each thread, so that a fault is raised by the call that
// caused it and never by another thread's.
RecordKey record_key(c10::DeviceIndex device) {
  return {device, backend().asynchronous ? std::thread::id() : std::this_thread::get_id()};
}

ForkSafeMutex& fault_mutex = *new ForkSafeMutex();
auto& fault_messages = *new std::vector<std::pair<Fault::Type, std::string>>();
auto& fault_records = *new std::map<RecordKey, FaultRecord>();
std::atomic<uint64_t> faulting_launches = 0;

FaultWords exchange_with_record(c10::DeviceIndex device, const FaultRecord& record,
                                BgCopyKind kind) {
  // If a call fails this is never freed, since the copy may still be queued.
  auto* host = new FaultWords{};
  const bool reads = kind == BG_DEVICE_TO_HOST;
  const BgCopy copy{
      kind, reads ? host : record.memory, 0, reads ? record.memory : host, 0, sizeof(FaultWords)};
  check_driver(driver().copy(device, &copy, record.stream), "copy");
  check_driver(driver().stream_synchronize(device, record.stream), "stream_synchronize");
  return *std::unique_ptr<FaultWords>(host);
}

[[noreturn]] void raise_fault(const FaultWords& words) {
  auto [type, message] = [&] {
    const std::lock_guard lock(fault_mutex);
    return fault_messages.at(words[0] - 1);
  }();
  for (const size_t number : {0, 1}) {
    const std::string mark = c10::str("{", number, "}");
    c10::ReplaceAll(message, mark, std::to_string(words[1 + number]));
  }
  if (backend().asynchronous) {
    message += c10::str("\nAn earlier call on ", backend().name, " found this. To see which, call ",
                        "torch.", backend().name, ".synchronize() after each that may have.");
  }
  TORCH_CHECK_INDEX(type != Fault::Type::Index, message);
  TORCH_CHECK_VALUE(type != Fault::Type::Value, message);
  TORCH_CHECK(false, message);
}

}  // namespace

Fault::Fault(Type type, std::string message) {
  const std::lock_guard lock(fault_mutex);
  fault_messages.emplace_back(type, std::move(message));
  id = std::ssize(fault_messages);
}

BgMemory fault_record(c10::DeviceIndex device) {
  {
    const std::lock_guard lock(fault_mutex);
    const auto found = fault_records.find(record_key(device));
    if (found != fault_records.end()) return found->second.memory;
  }
  FaultRecord record;
  check_driver(driver().allocate(device, sizeof(FaultWords), &record.memory), "allocate");
  check_driver(driver().stream_create(device, 0, &record.stream), "stream_create");
  exchange_with_record(device, record, BG_HOST_TO_DEVICE);
  // If several threads race to create the record, all use the first one's.
  const std::lock_guard lock(fault_mutex);
  return fault_records.emplace(record_key(device), record).first->second.memory;
}

void expect_faults(c10::Stream stream) {
  {
    const std::lock_guard lock(fault_mutex);
    fault_records.at(record_key(stream.device_index())).watched[stream] = ++faulting_launches;
  }
  if (!backend().asynchronous) raise_faults(stream.device_index());
}

void raise_faults(c10::DeviceIndex device) {
  if (faulting_launches == 0) return;
  FaultRecord record;
  {
    const std::lock_guard lock(fault_mutex);
    const auto found = fault_records.find(record_key(device));
    if (found == fault_records.end() || found->second.watched.empty()) return;
    record = found->second;
  }
  std::erase_if(record.watched, [&](const auto& each) {
    return !is_ready(driver().stream_query(device, stream_handle(each.first)), "stream_query");
  });
  const FaultWords words = exchange_with_record(device, record, BG_DEVICE_TO_HOST);
  {
    const std::lock_guard lock(fault_mutex);
    auto& watched = fault_records.at(record_key(device)).watched;
    for (const auto& [stream, last] : record.watched) {
      if (watched.contains(stream) && watched[stream] == last) watched.erase(stream);
    }
  }
  if (words[0] == 0) return;
  exchange_with_record(device, record, BG_HOST_TO_DEVICE);
  raise_fault(words);
}

}  // namespace bridge
