import re
from pathlib import Path

SCHEMA = Path(__file__).parent / "tardy" / "ways.yaml"


def test_ways_on_a_device(cli, run_checks, tmp_path):
    cli("generate", SCHEMA, "-o", tmp_path)
    run_checks(tmp_path, "tardy", [], ["ways"])


def test_the_environment_overrides_the_schema_s_staging_mode(cli, python, tmp_path):
    cli("generate", SCHEMA, "-o", tmp_path)
    script = "import torch, torch_tardy; torch.ones(2).tardy().sin()"
    output = python(tmp_path, "-c", script, status=1, TORCH_TARDY_STAGING="error")
    assert "NotImplementedError: aten::sin would be staged" in output


def test_explain_lists_every_way_in_order(cli):
    cell = cli("explain", SCHEMA, "neg").partition("\n  PrivateUse1 ")[2].partition("\n  CPU ")[0]
    assert re.split(r"\n +else ", cell.split(maxsplit=1)[1]) == [
        "device_kernel: tardy_neg_short (for float32), within rtol=0 and atol=1",
        "device_kernel: tardy_neg_int (for int32), within rtol=0.5 and atol=0",
        "device_kernel: tardy_neg (for float32), within rtol=0.5 and atol=0",
        "kernel: arithmetic.neg, staged unless the driver has host_address, "
        "within rtol=0.5 and atol=0",
    ]
