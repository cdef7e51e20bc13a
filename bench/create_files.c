// The least that dumping a run of small tensors can cost on a file system: only creating and writing its files.
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { FILE_SIZE = 256, MOST_THREADS = 64, FILES_AT_ONCE = 1000 };

struct share {
    pthread_t thread;
    int root;
    long files, folders, index, count;
};

static int checked(long result, const char *what) {
    if (result < 0) error(EXIT_FAILURE, errno, "%s", what); // NOLINT(concurrency-mt-unsafe): it only exits
    return (int)result;
}

static void create_some(int root, long folder_number, long first, long end) {
    static const char contents[FILE_SIZE];
    char name[64];
    snprintf(name, sizeof name, "scope%ld", folder_number);
    if (mkdirat(root, name, S_IRWXU) != 0 && errno != EEXIST) checked(-1, name);
    int folder = checked(openat(root, name, O_PATH | O_DIRECTORY), name);
    for (long i = first; i < end; i++) {
        snprintf(name, sizeof name, "node_0_DebugIdentity_%016ld", i);
        int file = checked(openat(folder, name, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR), name);
        checked(write(file, contents, sizeof contents), name);
        checked(close(file), name);
    }
    close(folder);
}

static void *create_share(void *argument) {
    const struct share *share = argument;
    for (long turn = share->index; turn * FILES_AT_ONCE < share->files; turn += share->count) {
        long first = turn * FILES_AT_ONCE, end = first + FILES_AT_ONCE;
        create_some(share->root, turn % share->folders, first, end < share->files ? end : share->files);
    }
    return NULL;
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
    long numbers[3] = {0};
    for (int i = 0; argc == 5 && i < 3; i++) numbers[i] = strtol(argv[i + 2], NULL, 10);
    long files = numbers[0], folders = numbers[1], threads = numbers[2];
    if (files < 1 || folders < 1 || threads < 1 || threads > MOST_THREADS) {
        fputs("usage: create_files NEW_FOLDER FILES FOLDERS THREADS\n", stderr);
        return 2;
    }
    checked(mkdir(argv[1], S_IRWXU), argv[1]);
    int root = checked(open(argv[1], O_PATH | O_DIRECTORY), argv[1]);
    struct share shares[MOST_THREADS];
    double start = milliseconds();
    for (long i = 0; i < threads; i++) {
        shares[i] = (struct share){.root = root, files, folders, i, threads};
        errno = pthread_create(&shares[i].thread, NULL, create_share, &shares[i]);
        checked(-errno, "starting a thread");
    }
    for (long i = 0; i < threads; i++) pthread_join(shares[i].thread, NULL);
    printf("%.1f ms\n", milliseconds() - start);
    return 0;
}
