from pathlib import Path

BARE = Path(__file__).parent / "bare"


def test_a_backend_with_almost_no_kernels(generate, python):
    project = generate((BARE / "schema.yaml").read_text())
    (project / "torch_bare/kernels/hoard.py").write_text(
        "KEPT = []\n\ndef remember(x):\n    KEPT.append(x[1:])\n    return x\n"
    )
    arguments = ["-q", "--noconftest", "-p", "no:cacheprovider", str(BARE / "check_fallback.py")]
    python(f"import pytest; raise SystemExit(pytest.main({arguments}))", [project])


def test_a_schema_of_a_name_alone_trains_and_holds_the_slot(generate, python):
    finished = python(
        """
        import torch_lone, training_models
        for model in training_models.MODELS:
            training_models.check_training(model, "adamw", "lone")
        print("trained")
        import torch_npy
        """,
        [generate("schema_version: 1\nbackend: {name: lone}")],
        check=False,
        TORCH_LONE_FALLBACK="allow",
    )
    assert finished.stdout == "trained\n", finished.stderr
    assert "runs on the CPU" not in finished.stderr
    assert (
        "Cannot load the backend 'npy': this process already has the backend 'lone'"
        in finished.stderr
    )
