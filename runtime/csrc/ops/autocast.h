// torch.autocast on the device.
#pragma once

#include <string>
#include <vector>

namespace bridge {

// `policy` is lower_precision, fp32, promote or banned. `advice` says what to do instead of a
// banned call.
void set_autocast_policy(const std::string& overload, const std::string& policy,
                         const std::string& advice);

// CUDA's policies for all operators but `skipped`. Operators with no policy are left as they are.
void register_default_autocast(const std::vector<std::string>& skipped);

}  // namespace bridge
