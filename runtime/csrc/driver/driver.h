/* The driver interface: everything that PyTorch needs from a device, with no PyTorch in it.
 *
 * A driver is a shared library that exports bg_driver(), which returns a table of functions. Its
 * caller is the bridge, the backend's C++ extension. Only allocate, free and copy are required:
 * leave NULL any other function that you do not implement.
 *
 * Every function may be called from any thread. It may also be called in a forked child, where it
 * must fail rather than wait for a thread that no longer exists.
 *
 * The table only ever grows at its end, and `size` says how much of it a driver was built with, so
 * a driver keeps working with later bridges. */
#ifndef BACKENDGEN_DRIVER_H
#define BACKENDGEN_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BG_DRIVER_VERSION 1
#define BG_EXPORT __attribute__((visibility("default")))

typedef enum BgStatus {
  BG_OK = 0,
  BG_FAILED = 1,        /* last_error says why */
  BG_OUT_OF_MEMORY = 2, /* from allocate: the bridge frees its cache and tries again */
  BG_NOT_READY = 3,     /* from a query: work is still running */
  BG_DECLINED = 4       /* nothing was written: the bridge tries another implementation */
} BgStatus;

/* Handles are opaque to the bridge, which never dereferences them or does arithmetic on them. */
typedef void* BgMemory;
typedef void* BgStream;
typedef void* BgEvent;
typedef void* BgKernel;

typedef enum BgCopyKind {
  BG_HOST_TO_DEVICE = 0,
  BG_DEVICE_TO_HOST = 1,
  BG_DEVICE_TO_DEVICE = 2 /* within one device, never overlapping */
} BgCopyKind;

typedef struct BgCopy {
  BgCopyKind kind;
  void* destination; /* a BgMemory or a host pointer, as `kind` says */
  size_t destination_offset;
  void* source;
  size_t source_offset;
  size_t nbytes; /* never 0 */
} BgCopy;

typedef enum BgDType {
  BG_UINT8 = 0,
  BG_INT8 = 1,
  BG_INT16 = 2,
  BG_INT32 = 3,
  BG_INT64 = 4,
  BG_FLOAT16 = 5,
  BG_FLOAT32 = 6,
  BG_FLOAT64 = 7,
  BG_COMPLEX32 = 8,
  BG_COMPLEX64 = 9,
  BG_COMPLEX128 = 10,
  BG_BOOL = 11, /* one byte, and any but 0 is true */
  BG_BFLOAT16 = 15,
  BG_FLOAT8_E5M2 = 23,
  BG_FLOAT8_E4M3FN = 24,
  BG_FLOAT8_E5M2FNUZ = 25,
  BG_FLOAT8_E4M3FNUZ = 26,
  BG_UINT16 = 27,
  BG_UINT32 = 28,
  BG_UINT64 = 29,
  BG_FLOAT8_E8M0FNU = 44,
  BG_DTYPE_LIMIT = 255 /* PyTorch has more dtypes, and any of them can reach copy_tensor */
} BgDType;

/* A tensor in device memory. Like every argument, this struct is valid only until the call returns.
 * The memory stays valid until the stream has finished the work that the call queued. */
typedef struct BgTensor {
  BgMemory memory; /* NULL if numel is 0 */
  size_t offset;   /* of the first element, in bytes */
  BgDType dtype;
  int32_t itemsize;
  int64_t numel;
  int64_t ndim;
  const int64_t* sizes;
  const int64_t* strides; /* in elements; never negative, and 0 where it is broadcast */
} BgTensor;

/* The other arguments of device kernels. */
typedef struct BgScalar {
  BgDType dtype;   /* BG_BOOL, BG_INT64, BG_UINT64, BG_FLOAT64 or BG_COMPLEX128 */
  double real;     /* set for every dtype */
  double imag;     /* set for every dtype */
  int64_t integer; /* the exact value, for BG_BOOL, BG_INT64 and BG_UINT64 */
} BgScalar;

typedef struct BgInts {
  const int64_t* items;
  int64_t count;
} BgInts;

typedef struct BgFloats {
  const double* items;
  int64_t count;
} BgFloats;

typedef struct BgTensors {
  const BgTensor* const* items;
  int64_t count;
} BgTensors;

/* A device kernel gets this in place of a result whose shape depends on the data. It must call
 * `allocate` exactly once, before it returns and on the thread that called it, and then fill the
 * tensor. If `allocate` returns NULL, the kernel must return BG_FAILED. */
typedef struct BgResult {
  const BgTensor* (*allocate)(struct BgResult* result, const int64_t* sizes, int64_t ndim);
} BgResult;

/* One generated kernel for one choice of dtypes, in the language that the schema names. */
typedef struct BgProgram {
  const char* name;   /* of the function to launch */
  const char* source; /* complete: it needs no include path and no -D option */
  /* For a language that the host's compiler builds, such as C: the shared library that holds the
   * function. Otherwise a path prefix in the cache, unique to this source. The driver may keep
   * files whose names start with it, such as a compiled binary, but must work if it cannot write
   * them. */
  const char* path;
  bool needs_float64;
} BgProgram;

/* One launch of a generated kernel. Its function takes the buffers, and then the words as one
 * struct by value. Run it once for each work item. Items share nothing, and may run in any order or
 * all at once. */
typedef struct BgLaunch {
  BgKernel kernel;
  int64_t items;           /* never 0; you may round it up, since extra items do nothing */
  const BgMemory* buffers; /* any of them may be NULL */
  int32_t buffer_count;
  int32_t word_count;
  const int64_t* words;
} BgLaunch;

typedef struct BgDriver {
  uint32_t size;    /* sizeof(BgDriver) */
  uint32_t version; /* BG_DRIVER_VERSION */

  BgStatus (*allocate)(int32_t device, size_t nbytes, BgMemory* memory);
  /* Called only when no queued work uses the memory. */
  BgStatus (*free)(int32_t device, BgMemory memory);
  /* May return once the copy is queued: the bridge keeps the host memory valid until the stream has
   * finished the copy. A call that fails must have queued nothing. If queued work fails later, the
   * functions that wait for that work must fail. */
  BgStatus (*copy)(int32_t device, const BgCopy* copy, BgStream stream);

  /* Why this thread's last call failed. */
  const char* (*last_error)(void);
  /* How many devices exist. The bridge uses at most the schema's `devices`, and assumes that many
   * if this is NULL. */
  BgStatus (*device_count)(int32_t* count);
  const char* (*device_name)(int32_t device);
  BgStatus (*total_memory)(int32_t device, size_t* nbytes);
  /* A pointer through which the host can read and write the memory. If this function is NULL, NumPy
   * kernels and the CPU fallback work on host copies. */
  void* (*host_address)(int32_t device, BgMemory memory);

  /* Streams and events: give all nine functions or none. With none, every call must have finished
   * its work when it returns. Streams are never destroyed. `priority` is 0, or -1 for high. A query
   * returns BG_OK if the work has finished, and BG_NOT_READY if not. */
  BgStatus (*stream_create)(int32_t device, int32_t priority, BgStream* stream);
  BgStatus (*stream_query)(int32_t device, BgStream stream);
  BgStatus (*stream_synchronize)(int32_t device, BgStream stream);
  /* Makes later work on the stream wait for the event, which always belongs to the same device. */
  BgStatus (*stream_wait_event)(int32_t device, BgStream stream, BgEvent event);
  /* Creates an event, which completes when the work now queued on the stream has finished. */
  BgStatus (*event_record)(int32_t device, BgStream stream, BgEvent* event);
  BgStatus (*event_query)(int32_t device, BgEvent event);
  BgStatus (*event_synchronize)(int32_t device, BgEvent event);
  BgStatus (*event_elapsed)(int32_t device, BgEvent start, BgEvent end, double* milliseconds);
  /* May be called before the event has completed, and while streams still wait for it. */
  BgStatus (*event_release)(int32_t device, BgEvent event);

  /* Queues a copy between two tensors of one device and one shape, whose strides or dtypes differ.
   * They are not empty and do not overlap. If this is NULL or returns BG_DECLINED, a generated
   * kernel makes the copy, or else the host does. */
  BgStatus (*copy_tensor)(int32_t device, BgStream stream, const BgTensor* destination,
                          const BgTensor* source);

  /* Generated kernels: give both or neither. A kernel is never released, and may be launched on any
   * stream of its device. `compile` returns BG_DECLINED for a program that the device cannot run.
   * If compiling fails, it returns BG_FAILED and last_error gives the compiler's messages. */
  BgStatus (*compile)(int32_t device, const BgProgram* program, BgKernel* kernel);
  BgStatus (*launch)(int32_t device, BgStream stream, const BgLaunch* launch);
} BgDriver;

BG_EXPORT const BgDriver* bg_driver(void);

#ifdef __cplusplus
}
#endif

#endif
