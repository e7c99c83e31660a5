/* The Windows API, with what MinGW-w64's headers lack. */
#ifndef PLATFORM_WINDOWS_WIN32_H
#define PLATFORM_WINDOWS_WIN32_H

#define WIN32_LEAN_AND_MEAN /* The multimedia header has a TIME_MS of its own. */
#include <windows.h>

#ifndef CREATE_WAITABLE_TIMER_HIGH_RESOLUTION
#define CREATE_WAITABLE_TIMER_HIGH_RESOLUTION 2
#endif

WINBASEAPI HRESULT WINAPI SetThreadDescription(HANDLE thread, PCWSTR description);
NTSYSAPI BOOLEAN NTAPI RtlDllShutdownInProgress(void);

#endif
