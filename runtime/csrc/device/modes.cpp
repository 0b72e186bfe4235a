#include "modes.h"

#include "backend.h"

namespace bridge {

Mode parse_mode(const std::string& name) {
  if (name == "allow") return Mode::Allow;
  if (name == "warn") return Mode::Warn;
  TORCH_CHECK_VALUE(name == "error", "Unknown mode '", name, "'");
  return Mode::Error;
}

void admit_staging(Tally& tally, const char* remedy) {
  const Mode mode = staging_mode;
  const std::string& device = backend().name;
  TORCH_CHECK_NOT_IMPLEMENTED(mode != Mode::Error, tally.name, " would be staged through the host",
                              " on ", device, ", and the staging mode is 'error'. ", remedy,
                              " torch.", device, ".staging('allow') lets it run.");
  if (mode == Mode::Warn && !tally.has_warned.exchange(true)) {
    TORCH_WARN(tally.name, " is staged through the host on ", device, ". ", remedy, " torch.",
               device, ".staging('allow') silences this, and 'error' forbids it.");
  }
}

void count_staging(const std::string& name, const char* remedy) {
  Tally& tally = tally_of(name, "staged");
  admit_staging(tally, remedy);
  tally.add();
}

void count_copy_between_devices() {
  count_staging("aten::copy_", "A driver has no copy between two devices.");
}

void count_copy_on_host() {
  if (host_addressable()) return;
  count_staging("aten::copy_", "The driver's copy_tensor would keep it on the device.");
}

}  // namespace bridge
