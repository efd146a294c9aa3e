// A small process to look at. It writes where its main() is, and waits for its input to end.
#include <stdint.h>
#include <unistd.h>

int main(void)
{
	uint64_t addr = (uintptr_t)main;
	return write(STDOUT_FILENO, &addr, sizeof addr) < 0 || read(STDIN_FILENO, &addr, 1) < 0;
}
