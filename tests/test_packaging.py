import os
import subprocess
import sys
import zipfile

from helpers import ROOT, files_in


def test_the_wheel_alone_trains_from_a_packaged_recipe_and_upscales(faces, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert {"py.typed", "studies/report.html", "app/static/page.js", "recipes/fer_cpu.yml"} <= {
        *files_in(site / "srgan")
    }
    program = f"""
import srgan
from srgan.cli.main import main
assert srgan.__file__.startswith({str(site)!r})
data = ["datasets:train:dataroot_gt=" + {str(faces)!r}, "datasets:val=null"]
short = ["train:total_iter=2", "train:perceptual_opt=null"]
assert not main(["train", "-opt", "x2_cpu", "--force_yml", *data, *short])
assert not main(["upscale", {str(faces)!r}, "-o", "big"])
assert not main(["fer", "predict", "big", "-o", "labels.csv"])
"""
    environment = os.environ | {"PYTHONPATH": str(site)}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    assert files_in(tmp_path / "big") == ["a.png", "b.png", "c.png"]
