"""Every private name of PyTorch's that a backend uses.

Write `compat.name` where the name is needed. Each name is looked up on first use, so a name that a
release has dropped fails only the feature that uses it. `from .compat import name` looks the name
up at once, so write that only in a module which no other feature imports.
"""

import functools
import pkgutil
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch

# The modules whose import shows that a program is about to compile.
DYNAMO_MODULE = "torch._dynamo"
INDUCTOR_MODULE = "torch._inductor.compile_fx"
# The modules and functions in which Dynamo works out a constant for the code that it traces.
DYNAMO_FOLDS_IN = {
    *(f"torch._dynamo.variables.{name}" for name in ("constant", "builtin", "misc", "descriptors")),
    "torch._dynamo.variables.tensor:method_attr_is_cuda",
    "torch._dynamo.variables.functions:invoke_and_store_as_constant",
}
# An attribute that torch.load sets on a storage which it has yet to fill.
UNFILLED_MARK = "_torch_load_uninitialized"

# For each feature, our names and PyTorch's, which are spelled in one of three ways:
#   "module:name"      that object
#   "module:name()"    a function that gives the variable's present value
#   "Class.name"       a function that gives that attribute of the instance it is passed
_NAMES = {
    "any use of the device": {
        "DisableTorchFunction": "torch._C:DisableTorchFunction",
        "OpOverload": "torch._ops:OpOverload",
        "allows_numbers_as_tensors": "torch._C:_should_allow_numbers_as_tensors",
        "backend_name": "torch._C:_get_privateuse1_backend_name",
        "base_name_of": "OpOverload._opname",
        "has_kernel": "torch._C:_dispatch_has_kernel",
        "has_kernel_for_key": "torch._C:_dispatch_has_kernel_for_dispatch_key",
        "lookup_op": "torch._library.utils:lookup_op",
        "overload_name_of": "OpOverload._overloadname",
        "parse_schema": "torch._C:parse_schema",
        "register_device_module": "torch:_register_device_module",
        "schema_of": "OpOverload._schema",
        "suggest_memory_format": "torch._prims_common:suggest_memory_format",
    },
    "calling the schema's own operators, formulas and dispatch expressions": {
        "BelowAutograd": "torch._C:_AutoDispatchBelowAutograd",
        "BelowInplaceOrView": "torch._C:_AutoDispatchBelowADInplaceOrView",
        "DisableAutocast": "torch._C:_DisableAutocast",
        "ExcludeKeys": "torch._C:_ExcludeDispatchKeyGuard",
        "KEYS_AFTER_INPLACE_OR_VIEW": "torch._C:_after_ADInplaceOrView_keyset",
        "forward_ad_level": "torch.autograd.forward_ad:_current_level()",
        "is_key_excluded": "torch._C:_dispatch_tls_is_dispatch_key_excluded",
        "key_for_device": "torch._C:_dispatch_key_for_device",
        "parse_key": "torch._C:_dispatch_key_parse",
    },
    "differentiating with the schema's formulas": {
        "SingleLevelFunction": "torch.autograd.function:_SingleLevelFunction",
        "base_of": "Tensor._base",
        "enable_single_level": "torch._functorch.utils:enable_single_level_autograd_function",
        "is_forward_grad_enabled": "torch._C:_is_fwd_grad_enabled",
        "set_forward_grad_enabled": "torch._C:_set_fwd_grad_enabled",
        "set_grad_enabled": "torch._C:_set_grad_enabled",
        "will_execute_node": "torch._C:_will_engine_execute_node",
    },
    "attention, and the schema's `fused`": {
        "FakeTensor": "torch._subclasses.fake_tensor:FakeTensor",
        "FunctionalTensor": "torch._subclasses.functional_tensor:FunctionalTensor",
        "FunctionalTensorMode": "torch._subclasses.functional_tensor:FunctionalTensorMode",
        "are_transforms_active": "torch._C:_are_functorch_transforms_active",
        "depends_on_data": "torch.fx.experimental.symbolic_shapes:has_free_unbacked_symbols",
        "detect_fake_mode": "torch._guards:detect_fake_mode",
        "disable_proxy_tracing": "torch.fx.experimental.proxy_tensor:disable_proxy_modes_tracing",
    },
    "decomposing an operator": {
        "decomposition_table": "torch._decomp:decomposition_table",
    },
    "torch.vmap over the schema's own operators": {
        "DisableFuncTorch": "torch._C:_DisableFuncTorch",
        "add_batch_dim": "torch._C._functorch:_add_batch_dim",
        "current_transform": "torch._functorch.pyfunctorch:retrieve_current_functorch_interpreter",
        "is_functorch_wrapped": "torch._C._functorch:is_functorch_wrapped_tensor",
        "unwrap_batched": "torch._C._functorch:_unwrap_batched",
        "vmap_level": "torch._C._functorch:current_level",
    },
    "torch.compile, tracing and torch.distributed": {
        "tree_leaves": "torch.utils._pytree:tree_leaves",
        "tree_map": "torch.utils._pytree:tree_map",
        "tree_map_only": "torch.utils._pytree:tree_map_only",
    },
    "tracing the schema's own operators, and scan": {
        "PromotionKind": "torch._prims_common:ELEMENTWISE_TYPE_PROMOTION_KIND",
        "elementwise_dtypes": "torch._prims_common:elementwise_dtypes",
        "elementwise_strides": "torch._prims_common:compute_elementwise_output_strides",
        "is_known_contiguous": "torch._prims_common:is_contiguous_or_false",
    },
    "tensor metadata, and torch.vmap over random operators": {
        "is_fake": "torch._subclasses.fake_tensor:is_fake",
        "unwrap_transformed": "torch._C._functorch:get_unwrapped",
    },
    "verify, and compiling an operator that writes": {
        "storage_id": "torch._C:_storage_id",
    },
    "torch.distributed": {
        "register_group_backend": "torch.distributed:ProcessGroup._register_backend",
        "set_default_group_backend": "torch.distributed:ProcessGroup._set_default_backend",
    },
    "torch.compile": {
        "DeviceIndexVariable": "torch._dynamo.variables.ctx_manager:AcceleratorDeviceIndexVariable",
        "FakeTensorMode": "torch._subclasses.fake_tensor:FakeTensorMode",
        "FrameAction": "torch._C._dynamo.eval_frame:_FrameAction",
        "FrameExecStrategy": "torch._C._dynamo.eval_frame:_FrameExecStrategy",
        "aot_autograd": "torch._dynamo.backends.common:aot_autograd",
        "is_dense": "torch._prims_common:is_non_overlapping_and_dense_or_false",
        "make_boxed_func": "torch._functorch.aot_autograd:make_boxed_func",
        "object_of_graph": "torch._dynamo.graph_bytecode_inputs:get_external_object_by_index",
        "python_registrations": "torch.library:_impls",
        "register_compiler": "torch._dynamo:register_backend",
        "register_device_context": (
            "torch._dynamo.variables.ctx_manager:register_device_context_manager"
        ),
        "run_and_save_rng_state": "torch._prims.rng_prims:run_and_save_rng_state",
        "run_with_rng_state": "torch._prims.rng_prims:run_with_rng_state",
        "set_code_exec_strategy": "torch._C._dynamo.eval_frame:set_code_exec_strategy",
        "unmerged_operators": "torch._functorch.compile_utils:rand_ops",
        "unset_fake_temporarily": "torch._subclasses.fake_tensor:unset_fake_temporarily",
    },
    "torch.compile with Inductor": {
        "BaseScheduling": "torch._inductor.scheduler:BaseScheduling",
        "CpuOverrides": "torch._inductor.codegen.cpu_device_op_overrides:CpuDeviceOpOverrides",
        "CustomGraphPass": "torch._inductor.custom_graph_pass:CustomGraphPass",
        "CustomGraphModulePass": "torch._inductor.custom_graph_pass:CustomGraphModulePass",
        "FloorDiv": "torch.utils._sympy.functions:FloorDiv",
        "Pointwise": "torch._inductor.ir:Pointwise",
        "Reduction": "torch._inductor.ir:Reduction",
        "ReductionHint": "torch._inductor.ir:ReductionHint",
        "TensorBox": "torch._inductor.ir:TensorBox",
        "SubgraphWrapperCodegen": "torch._inductor.codegen.wrapper:SubgraphPythonWrapperCodegen",
        "V": "torch._inductor.virtualized:V",
        "WrapperCodegen": "torch._inductor.codegen.wrapper:PythonWrapperCodegen",
        "decompose_map": "torch._inductor.fx_passes.post_grad:decompose_map_to_while_loop",
        "decompose_scan": "torch._inductor.fx_passes.post_grad:decompose_scan_to_while_loop",
        "fallback_handler": "torch._inductor.lowering:fallback_handler",
        "graph_passes_in": "torch._inductor.custom_graph_pass:get_custom_graph_passes",
        "inductor_config": "torch._inductor:config",
        "inductor_decompositions": "torch._inductor.decomposition:decompositions",
        "inductor_decompositions_with_random": "torch._inductor.decomposition:fast_random_decomps",
        "inductor_randint": "torch._inductor.inductor_prims:randint",
        "inductor_random": "torch._inductor.inductor_prims:random",
        "inductor_seeds": "torch._inductor.inductor_prims:seeds",
        "loop_body_of": "SchedulerNode._body",
        "lowerings": "torch._inductor.lowering:lowerings",
        "ops": "torch._inductor.virtualized:ops",
        "pexpr": "torch._inductor.codegen.wrapper:pexpr",
        "register_codegen": "torch._inductor.codegen.common:register_backend_for_device",
        "register_overrides": "torch._inductor.codegen.common:register_device_op_overrides",
        "settings_of": "ConfigModule._config",
    },
    "the schema's `fused`, verify, scan and Inductor": {
        "DisableTorchDispatch": "torch._C:_DisableTorchDispatch",
        "keyed_call_of": "OpOverload._op_dk",
    },
    "verify, sanitize and set_sync_debug_mode": {
        "current_autograd_node": "torch._C:_current_autograd_node",
    },
    "verify": {
        "default_tolerances": "torch.testing._comparison:default_tolerances",
    },
    "the CUDA adapter": {
        "BuiltinFunctions": "torch._C:_VariableFunctions",
        "InstructionTranslator": "torch._dynamo.symbolic_convert:InstructionTranslator",
        "all_schemas": "torch._C:_jit_get_all_schemas",
        "cast_for_custom_fwd": "torch.amp.autocast_mode:_cast",
        "delay_cuda_stream": "torch.cuda:_sleep",
        "dynamo_rules": "torch._dynamo.trace_rules:get_torch_obj_rule_map",
        "make_nested_tensor": "torch._C._nested:nested_tensor",
        "parse_to": "torch._C._nn:_parse_to",
        "start_cuda": "torch.cuda:_lazy_init",
    },
    "backendgen scan": {
        "TorchDispatchMode": "torch.utils._python_dispatch:TorchDispatchMode",
        "current_graph_task": "torch._C:_current_graph_task_id",
    },
}

# To a type checker, the names that are not declared here are Any.
if TYPE_CHECKING:
    from torch._ops import OpOverload as OpOverload

    backend_name: Callable[[], str]
    base_name_of: Callable[[OpOverload], str]
    base_of: Callable[[torch.Tensor], torch.Tensor | None]
    forward_ad_level: Callable[[], int]
    lookup_op: Callable[[str], OpOverload]
    overload_name_of: Callable[[OpOverload], str]
    schema_of: Callable[[OpOverload], torch.FunctionSchema]
    unwrap_batched: Callable[[torch.Tensor, int], tuple[torch.Tensor, int | None]]


def __getattr__(name: str) -> Any:
    for feature, names in _NAMES.items():
        if name in names:
            # Cached as a global, so that later uses do not call __getattr__.
            globals()[name] = found = _look_up(names[name], feature)
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _look_up(spelling: str, feature: str) -> Any:
    if ":" not in spelling:
        return _attribute_reader(spelling, feature)
    try:
        found = pkgutil.resolve_name(spelling.removesuffix("()"))
    except (ImportError, AttributeError) as error:
        raise _missing(spelling, feature) from error
    if spelling.endswith("()"):
        module, variable = spelling.removesuffix("()").split(":")
        return functools.partial(getattr, sys.modules[module], variable)
    return found


def _attribute_reader(spelling: str, feature: str) -> Callable[[Any], Any]:
    attribute = spelling.partition(".")[2]

    def read(instance: Any) -> Any:
        try:
            return getattr(instance, attribute)
        except AttributeError as error:
            raise _missing(spelling, feature) from error

    return read


def _missing(spelling: str, feature: str) -> ImportError:
    # Not an AttributeError, which `hasattr` would swallow and `from ... import` would reword.
    name = spelling.replace(":", ".").removesuffix("()")
    return ImportError(
        f"PyTorch {torch.__version__} has no {name}, which this backend needs for {feature}. "
        "Install a PyTorch release that the backend supports, or generate the backend again "
        "with a backendgen that supports this one."
    )
