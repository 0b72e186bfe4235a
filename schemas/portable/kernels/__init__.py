"""The built-in launchers: functions of tensors that launch generated kernels."""
