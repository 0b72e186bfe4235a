def test_every_module_can_be_imported_first_and_with_no_backend(run_script):
    imported = run_script("import_runtime.py")
    for name in ("compat", "bridge", "module", "startup", "compile.inductor"):
        assert f"backendgen._runtime.{name}" in imported
