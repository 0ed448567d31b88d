/* Reading at an offset, which threads may do on one file at once. Windows spells it differently. */
#ifdef _WIN32
#include <errno.h>
#include <io.h>
#include <stdint.h>
#include <windows.h>
static int64_t pread(int file, void *out, size_t size, int64_t start) {
    OVERLAPPED at = {0};
    DWORD done = 0;
    at.Offset = (DWORD)start, at.OffsetHigh = (DWORD)(start >> 32);
    if (ReadFile((HANDLE)_get_osfhandle(file), out, (DWORD)size, &done, &at) || GetLastError() == ERROR_HANDLE_EOF)
        return done;
    errno = EIO;
    return -1;
}
#else
#include <unistd.h>
#endif
