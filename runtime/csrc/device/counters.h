// Counts how often each way has served each operator.
#pragma once

#include <atomic>
#include <string>
#include <tuple>
#include <vector>

namespace bridge {

struct Tally {
  const std::string name;
  std::atomic<int64_t> calls = 0;
  std::atomic<bool> has_warned = false;

  void add() { calls.fetch_add(1, std::memory_order_relaxed); }
};

// The position of work that is not in any operator's list of ways, such as a copy.
constexpr int kUnlisted = -1;

// `kind` is a kind of way from ops/ways.py, and `position` is the way's index in the operator's
// list. The tally is never destroyed, so a hot path can look it up once.
Tally& tally_of(const std::string& name, const std::string& kind, int position = kUnlisted);

// The name, kind, position and count of each tally that is not zero.
std::vector<std::tuple<std::string, std::string, int, int64_t>> read_tallies();

}  // namespace bridge
