/* A git.exe for Wine, which has git_server.py run the real git on Linux.
 *
 * It sends its folder, its arguments and its variables, each as a count and that many UTF-8 texts
 * ending in NUL, and then its input. It gets back the exit code, the output and the error output.
 */
#include <winsock2.h>
#include <windows.h>
#include <fcntl.h>
#include <io.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#define PORT 9418

static SOCKET server;
static char buffer[1 << 17];

static void send_texts(wchar_t **texts) {
    int count = 0;
    while (texts[count]) count++;
    send(server, buffer, sprintf(buffer, "%d", count) + 1, 0);
    for (; *texts; texts++) {
        int size = WideCharToMultiByte(CP_UTF8, 0, *texts, -1, buffer, sizeof buffer, NULL, NULL);
        send(server, buffer, size, 0);
    }
}

static void receive(void *into, uint32_t size) {
    for (char *at = into; size;) {
        int got = recv(server, at, size, 0);
        if (got <= 0) exit(128);
        at += got;
        size -= got;
    }
}

static void receive_stream(int descriptor) {
    uint32_t size;
    receive(&size, sizeof size);
    char *data = malloc(size + 1);
    receive(data, size);
    _setmode(descriptor, _O_BINARY);
    _write(descriptor, data, size);
}

int wmain(int count, wchar_t **arguments, wchar_t **variables) {
    WSADATA details;
    WSAStartup(MAKEWORD(2, 2), &details);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    server = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(server, (struct sockaddr *)&address, sizeof address)) {
        fputs("git_server.py is not running\n", stderr);
        return 128;
    }

    wchar_t *folder[] = {_wgetcwd(NULL, 0), NULL};
    send_texts(folder);
    send_texts(arguments + 1);
    send_texts(variables);
    _setmode(0, _O_BINARY);
    for (int size; (size = _read(0, buffer, sizeof buffer)) > 0;) send(server, buffer, size, 0);
    shutdown(server, SD_SEND);

    int32_t exit_code;
    receive(&exit_code, sizeof exit_code);
    receive_stream(1);
    receive_stream(2);
    return exit_code;
}
