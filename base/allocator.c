// Settings that jemalloc reads, for the executables alone. Faulting in small pages is a
// third of a short run, and each page given back interrupts every thread.
const char *malloc_conf = "thp:always,oversize_threshold:0";
