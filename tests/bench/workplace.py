"""The folder of inputs, the server that sends them, and each program's settings for it."""

import subprocess
import sys


class Workplace:
    def __init__(self, folder, port, options):
        self.folder, self.port, self.options = folder, port, options
        self.env = {"THINKCLI_HOME": str(folder / "home"), "DEEPSEEK_API_KEY": "sk-not-a-real-key"}

    def make(self, name):
        if not (self.folder / name).exists():  # in another process: a child's peak memory starts from its parent's
            subprocess.run([sys.executable, "-m", "tests.bench.inputs", self.folder, name], check=True)
        return str(self.folder / name)

    def url(self, name, pace=0):
        """`pace` is the milliseconds between two events."""
        self.make(name)
        return f"http://127.0.0.1:{self.port}/{name}/{pace}/v1"

    def thinkcli(self, *arguments, **env):
        return [self.options.thinkcli, *arguments], self.env | env

    def home(self, name, pace=0):
        """One folder with the settings of every program. Loopback stands in for DeepSeek's own address."""
        url, home = self.url(name, pace), self.folder / f"home-{name}-{pace}"
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text(f'[hosts.deepseek]\nbase_url = "{url}"\n')
        (home / "extra-openai-models.yaml").write_text(f"- {{model_id: m, model_name: m, api_base: '{url}'}}")
        client = f"{{type: openai-compatible, name: local, api_base: '{url}', models: [{{name: m}}]}}"
        (home / "config.yaml").write_text(f"model: local:m\nclients: [{client}]")
        params = f"{{model: deepseek/m, api_key: k, api_base: '{url}'}}"
        (home / "litellm.yaml").write_text(f"model_list: [{{model_name: 'local:m', litellm_params: {params}}}]")
        return str(home)


def print_header(*names):
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)
