// Building one program with the nvcc that is on the PATH.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>

// Writes `cubin` atomically. Returns the error message, or an empty string on success.
inline std::string build_cubin(const char* source, const std::string& architecture,
                               const std::string& cubin) {
  const std::string stem = cubin + "." + std::to_string(gettid());
  const std::string input = stem + ".cu", output = stem + ".cubin", log = stem + ".log";
  // In a namespace, a kernel's helpers cannot clash with CUDA's own functions.
  std::ofstream(input) << "namespace generated {\n#line 1\n" << source << "\n}\n";

  // Without contraction, a result does not depend on what the compiler chose to fuse.
  const char* command[] = {
      "nvcc", "--cubin",      "--fmad=false", "-w",   "-arch", architecture.c_str(),
      "-o",   output.c_str(), input.c_str(),  nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0644);
  pid_t child = 0;
  int status = -1;
  if (!posix_spawnp(&child, "nvcc", &actions, nullptr, const_cast<char**>(command), environ)) {
    waitpid(child, &status, 0);
  }
  posix_spawn_file_actions_destroy(&actions);

  std::ostringstream complaint;
  if (status != 0 || std::rename(output.c_str(), cubin.c_str()) != 0) {
    complaint << "nvcc did not build " << cubin << "\n" << std::ifstream(log).rdbuf();
  }
  for (const std::string& file : {input, output, log}) std::remove(file.c_str());
  return complaint.str();
}
