/* A GenTL producer with one line-scan camera, which camera.py plays from the folder $TILEGATE_TEST_CAMERA:
 *
 *   cable        a Unix socket that carries the frames. While it is missing or closed, the cable is out.
 *   registers    the camera's 32-bit registers, mapped by both sides
 *   camera.xml   its features; other.xml serves the ports that have none
 *
 * Like a real driver, it drops a frame when the consumer has queued no buffer for it.
 * Command and error numbers are those of the GenTL standard.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { SUCCESS, UNSUPPORTED = -1003, IO_ERROR = -1010, TIMED_OUT = -1011 };
enum { NOT_AVAILABLE = -1014, BAD_ADDRESS = -1015, SHORT = -1016 };
enum { WIDTH, HEIGHT, PIXEL_FORMAT, ACQUIRING, REGISTER_COUNT = 64 };
enum { SLOTS = 256, CHUNK_BYTES = 8 };

/* What camera.py sends ahead of each payload. A payload with a chunk ends in it. */
struct header { uint64_t id, bytes, rows, padding, incomplete, chunked, stamp_ns; };
struct buffer { char *base; size_t capacity; void *context; struct header frame; };
struct fifo { struct buffer *slot[SLOTS]; size_t in, out; };

static struct fifo input, output;
static uint32_t *registers;
static uint64_t dropped;
static int cable = -1;
static volatile int plugged, grabbing;
static pthread_t pump_thread;
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t arrived = PTHREAD_COND_INITIALIZER;
static char handles[5];
#define SYSTEM (handles + 0)
#define INTERFACE (handles + 1)
#define DEVICE (handles + 2)
#define REMOTE (handles + 3)
#define STREAM (handles + 4)

static const char *in_folder(const char *name) {
    static __thread char path[4096];
    const char *folder = getenv("TILEGATE_TEST_CAMERA");
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "/nonexistent", name);
    return path;
}

static void push(struct fifo *fifo, struct buffer *buffer) {
    pthread_mutex_lock(&guard);
    fifo->slot[fifo->in++ % SLOTS] = buffer;
    pthread_cond_signal(&arrived);
    pthread_mutex_unlock(&guard);
}

static struct buffer *pop(struct fifo *fifo, uint64_t wait_ms) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    uint64_t ns = until.tv_nsec + wait_ms * 1000000;
    until = (struct timespec){until.tv_sec + ns / 1000000000, ns % 1000000000};
    pthread_mutex_lock(&guard);
    while (wait_ms && fifo->in == fifo->out && !pthread_cond_timedwait(&arrived, &guard, &until)) {}
    struct buffer *buffer = fifo->in == fifo->out ? NULL : fifo->slot[fifo->out++ % SLOTS];
    pthread_mutex_unlock(&guard);
    return buffer;
}

static void empty(struct fifo *fifo) { while (pop(fifo, 0)) {} }
static int take(void *into, size_t bytes) { return !bytes || recv(cable, into, bytes, MSG_WAITALL) == (ssize_t)bytes; }

/* Reads each payload straight into a queued buffer, and answers with 1 if there was one. */
static void *pump(void *unused) {
    static char waste[65536];
    struct header frame;
    while (take(&frame, sizeof frame)) {
        struct buffer *buffer = grabbing ? pop(&input, 0) : NULL;
        size_t kept = !buffer ? 0 : frame.bytes < buffer->capacity ? frame.bytes : buffer->capacity;
        if (buffer && !take(buffer->base, kept)) break;
        for (size_t left = frame.bytes - kept, step; left; left -= step)
            take(waste, step = left < sizeof waste ? left : sizeof waste);
        dropped += !buffer;
        /* First, since a consumer that has the frame may close the cable at once. */
        send(cable, buffer ? "1" : "0", 1, MSG_NOSIGNAL);
        if (buffer) {
            frame.incomplete |= kept < frame.bytes;
            frame.bytes = kept;
            buffer->frame = frame;
            push(&output, buffer);
        }
    }
    plugged = 0;
    return NULL;
}

/* ---- Replies to information queries. With no destination, the caller wants the size. ---- */

#define QUERY int32_t command, int32_t *type, void *to, size_t *size

static int reply(int32_t *type, void *to, size_t *size, int32_t datatype, const void *from, size_t bytes) {
    size_t room = *size;
    *size = bytes;
    if (type) *type = datatype;
    if (to && room < bytes) return SHORT;
    if (to) memcpy(to, from, bytes);
    return SUCCESS;
}
static int string(int32_t *type, void *to, size_t *size, const char *text) {
    return reply(type, to, size, 1, text, strlen(text) + 1);
}
#define AS_STRING(text) return string(type, to, size, text)
#define AS(datatype, c_type, value) { c_type v = (c_type)(value); return reply(type, to, size, datatype, &v, sizeof v); }
#define AS_INT32(value) AS(5, int32_t, value)
#define AS_UINT64(value) AS(8, uint64_t, value)
#define AS_POINTER(value) AS(10, void *, value)
#define AS_BOOL(value) AS(11, uint8_t, value)
#define AS_SIZE(value) AS(12, size_t, value)

/* "Custom" is the transport type that makes harvesters ask the producer where the chunks are. */
int GCGetInfo(QUERY) { if (command > 7) return UNSUPPORTED; AS_STRING(command == 4 ? "Custom" : "tilegate test"); }
int TLGetInfo(void *h, QUERY) { return GCGetInfo(command, type, to, size); }
int IFGetInfo(void *h, QUERY) { AS_STRING(command == 2 ? "Custom" : "cable"); }
int TLGetInterfaceInfo(void *h, const char *id, QUERY) { return IFGetInfo(h, command, type, to, size); }
int DevGetInfo(void *h, QUERY) {
    if (command == 5) AS_INT32(1) /* access: read and write */
    if (command > 7) return UNSUPPORTED;
    AS_STRING(command == 3 ? "Custom" : "test-camera");
}
int IFGetDeviceInfo(void *h, const char *id, QUERY) { return DevGetInfo(h, command, type, to, size); }
int GCGetPortInfo(void *port, QUERY) {
    if (command >= 5 && command <= 10) AS_BOOL(command == 5 || command == 7 || command == 8) /* little endian; r/w */
    AS_STRING(command == 3 ? "Custom" : "Device");
}
int GCGetPortURLInfo(void *port, uint32_t index, QUERY) {
    char url[4200];
    if (command) return UNSUPPORTED;
    snprintf(url, sizeof url, "file://%s", in_folder(port == REMOTE ? "camera.xml" : "other.xml"));
    AS_STRING(url);
}
int DSGetInfo(void *h, QUERY) {
    switch (command) {
    case 0: AS_STRING("rows");
    case 2: AS_UINT64(dropped)
    case 4: AS_SIZE(input.in - input.out)
    case 5: AS_SIZE(output.in - output.out)
    case 8: AS_BOOL(grabbing)
    case 9: AS_BOOL(0) /* the camera, not the stream, defines the payload's size */
    case 10: AS_STRING("Custom");
    case 11 ... 13: AS_SIZE(1)
    }
    return UNSUPPORTED;
}
int DSGetBufferInfo(void *h, struct buffer *b, QUERY) {
    switch (command) {
    case 0: AS_POINTER(b->base)
    case 1: AS_SIZE(b->capacity)
    case 2: AS_POINTER(b->context)
    case 3: case 28: /* the timestamp, in ticks and in nanoseconds */
        if (!b->frame.stamp_ns) return NOT_AVAILABLE;
        AS_UINT64(b->frame.stamp_ns)
    case 7: AS_BOOL(b->frame.incomplete)
    case 8: AS_STRING("Custom");
    case 9: AS_SIZE(b->frame.bytes)
    case 10: AS_SIZE(registers[WIDTH])
    case 11: AS_SIZE(registers[HEIGHT])
    case 14: AS_SIZE(b->frame.padding)
    case 16: AS_UINT64(b->frame.id)
    case 19: AS_SIZE(1) /* the payload is an image */
    case 20: AS_UINT64(registers[PIXEL_FORMAT])
    case 22: AS_SIZE(b->frame.rows)
    case 30: AS_BOOL(b->frame.chunked)
    }
    return UNSUPPORTED;
}
int EventGetInfo(void *h, QUERY) {
    if (command == 0) AS_INT32(1) /* a new buffer */
    AS_SIZE(command == 1 ? output.in - output.out : 2 * sizeof(void *))
}

/* ---- Finding and opening ---- */

int GCGetLastError(int32_t *code, char *to, size_t *size) { *code = 0; return string(NULL, to, size, "test camera"); }
int GCGetPortURL(void *port, char *to, size_t *size) { return GCGetPortURLInfo(port, 0, 0, NULL, to, size); }
#define NAMES(function, name) \
    int function(void *h, uint32_t index, char *to, size_t *size) { return string(NULL, to, size, name); }
NAMES(TLGetInterfaceID, "cable") NAMES(IFGetDeviceID, "test-camera") NAMES(DevGetDataStreamID, "rows")
#define COUNTS(function, count) int function(void *h, uint32_t *n) { *n = (count); return SUCCESS; }
COUNTS(TLGetNumInterfaces, 1) COUNTS(DevGetNumDataStreams, 1) COUNTS(GCGetNumPortURLs, 1)
COUNTS(IFGetNumDevices, access(in_folder("cable"), F_OK) == 0)
#define UPDATES(function) int function(void *h, uint8_t *changed, uint64_t ms) { if (changed) *changed = 1; return SUCCESS; }
UPDATES(TLUpdateInterfaceList) UPDATES(IFUpdateDeviceList)

int TLOpen(void **h) { *h = SYSTEM; return SUCCESS; }
int TLOpenInterface(void *parent, const char *id, void **h) { *h = INTERFACE; return SUCCESS; }
int DevGetPort(void *parent, void **h) { *h = REMOTE; return SUCCESS; }
int DevOpenDataStream(void *parent, const char *id, void **h) { *h = STREAM; return SUCCESS; }
int GCRegisterEvent(void *source, int32_t kind, void **h) { *h = STREAM; return kind == 1 ? SUCCESS : UNSUPPORTED; }

int IFOpenDevice(void *parent, const char *id, int32_t flags, void **h) {
    struct sockaddr_un address = {AF_UNIX};
    strncpy(address.sun_path, in_folder("cable"), sizeof address.sun_path - 1);
    int file = open(in_folder("registers"), O_RDWR);
    registers = mmap(NULL, 4 * REGISTER_COUNT, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    registers[ACQUIRING] = 0; /* before camera.py can see the connection */
    cable = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(cable, (struct sockaddr *)&address, sizeof address)) return close(cable), IO_ERROR;
    plugged = 1;
    pthread_create(&pump_thread, NULL, pump, NULL);
    *h = DEVICE;
    return SUCCESS;
}
int DevClose(void *h) {
    shutdown(cable, SHUT_RDWR);
    pthread_join(pump_thread, NULL);
    close(cable);
    munmap(registers, 4 * REGISTER_COUNT);
    return SUCCESS;
}

static int reachable(uint64_t address, size_t size) {
    return !plugged ? IO_ERROR : address + size > 4 * REGISTER_COUNT ? BAD_ADDRESS : SUCCESS;
}
int GCReadPort(void *port, uint64_t address, void *to, size_t *size) {
    int status = reachable(address, *size);
    if (!status) memcpy(to, (char *)registers + address, *size);
    return status;
}
int GCWritePort(void *port, uint64_t address, const void *from, size_t *size) {
    int status = reachable(address, *size);
    if (!status) memcpy((char *)registers + address, from, *size);
    return status;
}

/* ---- Streaming ---- */

int DSStartAcquisition(void *h, int32_t flags, uint64_t count) { grabbing = 1; return SUCCESS; }
int DSStopAcquisition(void *h, int32_t flags) { grabbing = 0; return SUCCESS; }
int DSQueueBuffer(void *h, struct buffer *b) { push(&input, b); return SUCCESS; }
int DSFlushQueue(void *h, int32_t how) { empty(&input); empty(&output); return SUCCESS; }
int EventFlush(void *h) { empty(&output); return SUCCESS; }
int DSAnnounceBuffer(void *h, void *base, size_t capacity, void *context, struct buffer **b) {
    *b = malloc(sizeof **b);
    **b = (struct buffer){base, capacity, context};
    return SUCCESS;
}
int DSRevokeBuffer(void *h, struct buffer *b, void **base, void **context) {
    if (base) *base = b->base;
    if (context) *context = b->context;
    free(b);
    return SUCCESS;
}
int EventGetData(void *h, void *to, size_t *size, uint64_t wait_ms) {
    struct buffer *b = pop(&output, wait_ms);
    return b ? reply(NULL, to, size, 0, (void *[]){b, b->context}, 2 * sizeof(void *)) : TIMED_OUT;
}
int DSGetBufferChunkData(void *h, struct buffer *b, uint64_t (*chunks)[3], size_t *count) {
    *count = b->frame.chunked;
    if (chunks && *count) memcpy(chunks, (uint64_t[]){1, b->frame.bytes - CHUNK_BYTES, CHUNK_BYTES}, sizeof *chunks);
    return SUCCESS;
}

/* ---- The loader insists on the rest ---- */

#define ALWAYS(status, function) int function() { return status; }
ALWAYS(SUCCESS, GCInitLib) ALWAYS(SUCCESS, GCCloseLib) ALWAYS(SUCCESS, TLClose) ALWAYS(SUCCESS, IFClose)
ALWAYS(SUCCESS, DSClose) ALWAYS(SUCCESS, GCUnregisterEvent) ALWAYS(SUCCESS, EventKill)
#define LACKS(function) ALWAYS(UNSUPPORTED, function)
LACKS(DevGetParentIF) LACKS(DSAllocAndAnnounceBuffer) LACKS(DSAnnounceCompositeBuffer) LACKS(DSGetBufferID)
LACKS(DSGetBufferPartInfo) LACKS(DSGetBufferSegmentInfo) LACKS(DSGetFlowInfo) LACKS(DSGetNumBufferParts)
LACKS(DSGetNumBufferSegments) LACKS(DSGetNumFlows) LACKS(DSGetParentDev) LACKS(EventGetDataInfo)
LACKS(GCReadPortStacked) LACKS(GCWritePortStacked) LACKS(IFGetParentTL)
