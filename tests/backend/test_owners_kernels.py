import shutil
from pathlib import Path

import pytest

OWNERS = Path(__file__).parent / "owners"
HOST_ADDRESS = """\
static void* host_address(int32_t device, BgMemory memory) { return memory; }

const BgDriver* """


@pytest.mark.parametrize("is_addressable", [True, False])
def test_the_runtime_looks_after_an_owners_kernels(generate, python, is_addressable):
    package = generate((OWNERS / "schema.yaml").read_text()) / "torch_own"
    shutil.copy(OWNERS / "mine.py", package / "kernels")
    shutil.copy(OWNERS / "kernels.c", package / "driver")
    if is_addressable:
        driver = package / "driver/driver.c"
        assignment = "  driver.host_address = host_address;\n  return &driver;"
        source = driver.read_text().replace("  return &driver;", assignment)
        driver.write_text(source.replace("const BgDriver* ", HOST_ADDRESS))
    checks = str(OWNERS / "check_owners_kernels.py")
    arguments = ["-q", "--noconftest", "-p", "no:cacheprovider", checks]
    python(f"import pytest; raise SystemExit(pytest.main({arguments}))", [package.parent])
