#include "timeline.h"

// Kineto's headers expect the settings of PyTorch's own build.
#define USE_KINETO
#define KINETO_NAMESPACE libkineto
#ifndef FMT_HEADER_ONLY
#define FMT_HEADER_ONLY
#endif
#include <libkineto.h>
#include <output_base.h>
#include <time_since_epoch.h>
#include <torch/csrc/profiler/standalone/privateuse1_profiler.h>

#include <map>

#include "fork_safe_mutex.h"
#include "streams.h"

namespace bridge {

struct TimedWork {
  TimedWork(TimelineScope::Kind kind, std::string_view name, uint64_t cause, c10::Stream stream)
      : kind(kind), name(name), cause(cause), stream(stream), start(stream) {}

  TimelineScope::Kind kind;
  std::string name;
  // The profiler's correlation id of the operator call that queued the work.
  uint64_t cause;
  c10::Stream stream;
  Event start;
  std::optional<Event> end;
};

namespace {

using libkineto::ActivityType;
using Timeline = std::vector<std::unique_ptr<TimedWork>>;

std::atomic<bool> timeline_is_recording = false;
ForkSafeMutex& timeline_mutex = *new ForkSafeMutex();
Timeline& recorded_timeline = *new Timeline();
thread_local std::vector<uint64_t> this_thread_causes;
thread_local bool this_thread_is_timed = false;

Timeline take_timeline() {
  const std::lock_guard lock(timeline_mutex);
  return std::exchange(recorded_timeline, {});
}

// A driver gives only the time between two events, so one event is tied to the host's clock.
class DeviceClock {
 public:
  explicit DeviceClock(c10::DeviceIndex device) : anchor_(idle_stream(device)) {
    anchor_.synchronize();
    host_nanoseconds_ = libkineto::timeSinceEpoch(std::chrono::system_clock::now());
  }
  int64_t time_of(const Event& event) const {
    return host_nanoseconds_ - std::llround(1e6 * anchor_.milliseconds_since(event));
  }

 private:
  static c10::Stream idle_stream(c10::DeviceIndex device) {
    synchronize_device(device);
    return default_stream(device);
  }

  Event anchor_;
  int64_t host_nanoseconds_;
};

class TimelineSession final : public libkineto::IActivityProfilerSession {
 public:
  ~TimelineSession() override { timeline_is_recording = false; }

  void start() override {
    take_timeline();
    timeline_is_recording = true;
  }
  void stop() override { timeline_is_recording = false; }
  void pushCorrelationId(uint64_t id) override { this_thread_causes.push_back(id); }
  void popCorrelationId() override {
    if (!this_thread_causes.empty()) this_thread_causes.pop_back();
  }

  void processTrace(libkineto::ActivityLogger& logger) override {
    processTrace(logger, [](int32_t) { return nullptr; }, 0, 0);
  }
  void processTrace(libkineto::ActivityLogger& logger, libkineto::getLinkedActivityCallback find,
                    int64_t start_time, int64_t) override {
    std::map<c10::DeviceIndex, DeviceClock> clocks;
    std::set<std::pair<int64_t, int64_t>> rows;
    for (const auto& work : take_timeline()) {
      const c10::DeviceIndex device = work->stream.device_index();
      const DeviceClock& clock = clocks.try_emplace(device, device).first->second;
      const bool is_copy = work->kind == TimelineScope::Kind::Copy;
      // The prefix distinguishes a kernel's row in the profiler's table from its operator's row.
      const std::string name = is_copy ? work->name : backend().name + " kernel " + work->name;
      buffer_->emplace_activity(
          span(), is_copy ? ActivityType::GPU_MEMCPY : ActivityType::CONCURRENT_KERNEL, name);
      libkineto::GenericTraceActivity& activity = *buffer_->activities.back();
      activity.startTime = clock.time_of(work->start);
      activity.endTime = clock.time_of(*work->end);
      activity.device = device;
      activity.resource = static_cast<int32_t>(work->stream.id());
      activity.id = static_cast<int32_t>(work->cause);
      activity.linked = find(activity.id);
      activity.log(logger);
      rows.emplace(activity.device, activity.resource);
    }
    for (const auto& [device, stream] : rows) {
      logger.handleResourceInfo({stream, stream, device, c10::str("stream ", stream)}, start_time);
    }
  }
  std::unique_ptr<libkineto::CpuTraceBuffer> getTraceBuffer() override {
    return std::move(buffer_);
  }

  // Kineto names the devices' rows itself, and processTrace names the streams'.
  std::unique_ptr<libkineto::DeviceInfo> getDeviceInfo() override { return nullptr; }
  std::vector<libkineto::ResourceInfo> getResourceInfos() override { return {}; }
  std::vector<std::string> errors() override { return {}; }

 private:
  static const libkineto::TraceSpan& span() {
    static const auto* unnamed = new libkineto::TraceSpan(0, 0, "");
    return *unnamed;
  }

  std::unique_ptr<libkineto::CpuTraceBuffer> buffer_ =
      std::make_unique<libkineto::CpuTraceBuffer>();
};

class TimelineProfiler final : public libkineto::IActivityProfiler {
 public:
  using Session = std::unique_ptr<libkineto::IActivityProfilerSession>;

  const std::string& name() const override { return backend().name; }
  const std::set<ActivityType>& availableActivities() const override { return offered_; }
  Session configure(const std::set<ActivityType>& wanted, const libkineto::Config&) override {
    if (!wanted.contains(ActivityType::CONCURRENT_KERNEL)) return nullptr;
    return std::make_unique<TimelineSession>();
  }
  Session configure(int64_t, int64_t, const std::set<ActivityType>& wanted,
                    const libkineto::Config& config) override {
    return configure(wanted, config);
  }

 private:
  std::set<ActivityType> offered_{ActivityType::CONCURRENT_KERNEL, ActivityType::GPU_MEMCPY};
};

}  // namespace

TimelineScope::TimelineScope(Kind kind, std::string_view name, c10::DeviceIndex device) {
  if (!timeline_is_recording.load(std::memory_order_relaxed) || this_thread_is_timed) return;
  const uint64_t cause = this_thread_causes.empty() ? 0 : this_thread_causes.back();
  work_ = std::make_unique<TimedWork>(kind, name, cause, current_stream(device));
  this_thread_is_timed = true;
}

TimelineScope::~TimelineScope() {
  if (!work_) return;
  this_thread_is_timed = false;
  try {
    work_->end.emplace(work_->stream);
  } catch (const c10::Error&) {
    // A destructor cannot throw. The driver's next call reports the failure.
    return;
  }
  const std::lock_guard lock(timeline_mutex);
  recorded_timeline.push_back(std::move(work_));
}

void register_timeline() {
  torch::profiler::impl::RegisterPrivateUse1Profiler<TimelineProfiler>();
}

}  // namespace bridge
