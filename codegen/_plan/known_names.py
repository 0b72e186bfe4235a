"""Names that PyTorch accepts for a backend, but that mean something else to other libraries."""

# Existing backends, with their vendors. Libraries detect one by the package torch_<name>, by
# torch.<name> or by the device type, and then call functions that only the vendor's package has.
_BACKENDS = {
    "directml": "Microsoft",
    "gcu": "Enflame",
    "mlu": "Cambricon",
    "musa": "Moore Threads",
    "neuron": "AWS",
    "neuronx": "AWS",
    "npu": "Ascend",
    "openreg": "PyTorch",
    "qaic": "Qualcomm",
    "rbln": "Rebellions",
    "sdaa": "Tecorigin",
    "spyre": "IBM",
    "supa": "Biren",
    "tpu": "Google",
}
_LIBRARIES = (
    "audiomentations cluster ema fidelity geometric memory_saver mlir optimizer spline_conv "
    "tb_profiler tensorrt"
)
# Words that libraries accept in place of a device's name, as in device_map="disk" or
# accelerator="gpu".
_WORDS = {
    "auto": "transformers and Lightning",
    "balanced": "transformers",
    "disk": "transformers and accelerate",
    "gpu": "Lightning",
    "sequential": "transformers",
}
# transformers and accelerate look for these anywhere in a device's name.
_PARTS = ("hpu", "xpu")


def name_warnings(name: str) -> tuple[str, ...]:
    if name in _BACKENDS:
        clash = (
            f"is also that of {_BACKENDS[name]}'s backend. Libraries such as transformers may "
            f"take torch_{name} for it, and fail"
        )
    elif name in _LIBRARIES.split():
        clash = f"gives the package torch_{name}, which is also a well-known library's"
    elif name in _WORDS:
        clash = f"has a meaning of its own as a device in {_WORDS[name]}"
    elif part := next((each for each in _PARTS if each in name), None):
        clash = f"contains '{part}', so transformers and accelerate take it for that device"
    else:
        return ()
    return (f"the name '{name}' {clash}. Choose another if you can.",)
