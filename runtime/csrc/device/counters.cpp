#include "counters.h"

#include <map>

#include "fork_safe_mutex.h"

namespace bridge {
namespace {

ForkSafeMutex& tally_mutex = *new ForkSafeMutex();
auto& tallies = *new std::map<std::tuple<std::string, std::string, int>, Tally*>();

}  // namespace

Tally& tally_of(const std::string& name, const std::string& kind, int position) {
  const std::lock_guard lock(tally_mutex);
  Tally*& tally = tallies[{name, kind, position}];
  if (!tally) tally = new Tally{name};
  return *tally;
}

std::vector<std::tuple<std::string, std::string, int, int64_t>> read_tallies() {
  const std::lock_guard lock(tally_mutex);
  std::vector<std::tuple<std::string, std::string, int, int64_t>> rows;
  for (const auto& [key, tally] : tallies) {
    if (const int64_t calls = tally->calls) rows.push_back(std::tuple_cat(key, std::tuple(calls)));
  }
  return rows;
}

}  // namespace bridge
