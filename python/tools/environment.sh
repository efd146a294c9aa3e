# shellcheck shell=sh
# Sourced by scripts/test-python and scripts/test-spark, which set $root first.
#
# SYMJET_CACHE         keeps the downloaded environments; the default is ~/.cache/symjet
# SYMJET_BUILD_PYTHON  has meson-python and build; the default is /usr/bin/python3

"${root:?}/scripts/install-packages" @build python3-mesonpy python3-build python3-numpy \
	patchelf g++ flake8 mypy libdebuginfod1

cache=${SYMJET_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/symjet}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM
export PYTHONDONTWRITEBYTECODE=1

# Shows a command's output only if it fails.
quietly() {
	"$@" >"$scratch/log" 2>&1 || {
		cat "$scratch/log" >&2
		return 1
	}
}

# install_package NAME PACKAGE...: installs a new wheel in a fresh virtual environment
# on top of those conda-forge packages, and sets $python to its interpreter.
install_package() {
	base=$cache/$1
	shift
	if [ "$(cat "$base/packages" 2>/dev/null)" != "$*" ]; then
		if ! command -v micromamba >/dev/null; then
			echo "$0: needs micromamba on PATH, to install $*." >&2
			echo "It is one executable: see Installation in the Mamba project's manual." >&2
			exit 1
		fi
		echo "Installing $* in $base"
		rm -rf "$base"
		quietly micromamba create -y -p "$base" -c conda-forge "$@"
		echo "$*" >"$base/packages"
	fi

	echo "Building the wheel"
	quietly "${SYMJET_BUILD_PYTHON:-/usr/bin/python3}" -m build --wheel --no-isolation \
		-Csetup-args=-Dwerror=true -o "$scratch/dist" "${root:?}/python"
	"$base/bin/python" -m venv --system-site-packages --without-pip "$scratch/venv"
	python=$scratch/venv/bin/python
	quietly "$python" -m pip install --no-index --no-deps "$scratch"/dist/*.whl
}

# Names must come from the fixtures alone.
unset DEBUGINFOD_URLS
