// Turns MicroPython's qemu port into a board: a clock, Ctrl-C, a filesystem, boot.py and main.py.
// It replaces that port's main.c and mphalport.c, for the nRF51 (Cortex-M0) only.
#include <stdlib.h>

#include "py/compile.h"
#include "py/gc.h"
#include "py/mphal.h"
#include "py/runtime.h"
#include "py/stackctrl.h"
#include "py/stream.h"
#include "shared/readline/readline.h"
#include "shared/runtime/gchelper.h"
#include "shared/runtime/pyexec.h"
#include "uart.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_INTENSET REGISTER(0x40002304)
#define TIMER_START REGISTER(0x40008000)
#define TIMER_CAPTURE REGISTER(0x40008040)
#define TIMER_BITMODE REGISTER(0x40008508)
#define TIMER_PRESCALER REGISTER(0x40008510)
#define TIMER_CAPTURED REGISTER(0x40008540)
#define NVIC_ENABLE REGISTER(0xe000e100)
#define NVIC_DISABLE REGISTER(0xe000e180)
#define NVIC_SET_PENDING REGISTER(0xe000e200)

#define UART_IRQ (1 << 2)
#define UART_RX_READY (1 << 2)
#define TIMER_32_BITS 3
#define TIMER_1_MHZ 4
#define STACK_BYTES 10240

mp_uint_t mp_hal_ticks_us(void) {
    TIMER_CAPTURE = 1;
    return TIMER_CAPTURED;
}

mp_uint_t mp_hal_ticks_cpu(void) {
    return mp_hal_ticks_us();
}

// Right as long as it is called once before the timer wraps, every 71 emulated minutes.
mp_uint_t mp_hal_ticks_ms(void) {
    static uint32_t counted_us, total_ms;
    uint32_t new_ms = (mp_hal_ticks_us() - counted_us) / 1000;
    counted_us += new_ms * 1000;
    return total_ms += new_ms;
}

uint64_t mp_hal_time_ns(void) {
    return (uint64_t)mp_hal_ticks_ms() * 1000000;
}

void mp_hal_delay_us(mp_uint_t us) {
    mp_uint_t start = mp_hal_ticks_us();
    while (mp_hal_ticks_us() - start < us) {
    }
}

void mp_hal_delay_ms(mp_uint_t ms) {
    while (ms--) {
        mp_handle_pending(true);
        mp_hal_delay_us(1000);
    }
}

static volatile uint8_t ring[256], head, tail;

static void on_receive(void) {
    while ((uint8_t)(head + 1) != tail) {
        int byte = uart_rx_chr();
        if (byte < 0) {
            return;
        }
        if (byte == mp_interrupt_char) {
            mp_sched_keyboard_interrupt();
        } else {
            ring[head] = byte;
            head++;
        }
    }
    NVIC_DISABLE = UART_IRQ; // A full ring holds the sender back, as USB does.
}

// The linker puts these behind the port's system vectors. The UART is interrupt 2.
void (*const irq_vector[])(void)
    __attribute__((section(".isr_vector"), used)) = {on_receive, on_receive, on_receive};

uintptr_t mp_hal_stdio_poll(uintptr_t flags) {
    return flags & ((head != tail ? MP_STREAM_POLL_RD : 0) | MP_STREAM_POLL_WR);
}

int mp_hal_stdin_rx_chr(void) {
    while (head == tail) {
        mp_handle_pending(true);
        // Interrupts are masked so that a byte cannot slip in between the test and the sleep.
        __asm volatile("cpsid i" ::: "memory");
        if (head == tail && MP_STATE_THREAD(mp_pending_exception) == MP_OBJ_NULL) {
            __asm volatile("wfi");
        }
        __asm volatile("cpsie i" ::: "memory");
    }
    int byte = ring[tail];
    tail++;
    if (!(NVIC_ENABLE & UART_IRQ)) {
        NVIC_SET_PENDING = UART_IRQ;
        NVIC_ENABLE = UART_IRQ;
    }
    return byte;
}

mp_uint_t mp_hal_stdout_tx_strn(const char *text, size_t length) {
    uart_tx_strn(text, length);
    return length;
}

#if MICROPY_VFS_FAT // Laid out like a pyboard.
#define FILESYSTEM "vfs.VfsFat"
#define BLOCK_BYTES "512"
#define MOUNT "vfs.mount(disk, '/flash'); os.chdir('/flash'); sys.path += ['/flash', '/flash/lib']"

uint32_t get_fattime(void) {
    return 0;
}
#else // Laid out like a Pico.
#define FILESYSTEM "vfs.VfsLfs2"
#define BLOCK_BYTES "1024"
#define MOUNT "vfs.mount(disk, '/'); sys.path.append('/lib')"
#endif

// The disk is the 256 KB of RAM above the firmware's own, which a reset leaves alone.
static const char mount_script[] =
    "def _():\n"
    " import os, sys, uctypes, vfs\n"
    " ram = memoryview(uctypes.bytearray_at(0x20040000, 262144))\n"
    " class Blocks:\n"
    "  def readblocks(self, block, data, at=0):\n"
    "   at += block * " BLOCK_BYTES "; data[:] = ram[at:at + len(data)]\n"
    "  def writeblocks(self, block, data, at=0):\n"
    "   at += block * " BLOCK_BYTES "; ram[at:at + len(data)] = data\n"
    "  def ioctl(self, op, _):\n"
    "   return len(ram) // " BLOCK_BYTES " if op == 4 else " BLOCK_BYTES " if op == 5 else 0\n"
    " try:\n"
    "  disk = " FILESYSTEM "(Blocks()); disk.statvfs('/')\n"
    " except OSError:\n"
    "  " FILESYSTEM ".mkfs(Blocks()); disk = " FILESYSTEM "(Blocks())\n"
    " " MOUNT "\n"
    "_(); del _\n";

static void mount_filesystem(void) {
    nlr_buf_t nlr;
    if (nlr_push(&nlr) == 0) {
        mp_lexer_t *lexer =
            mp_lexer_new_from_str_len(MP_QSTR_, mount_script, sizeof mount_script - 1, 0);
        mp_parse_compile_execute(lexer, MP_PARSE_FILE_INPUT, mp_globals_get(), mp_globals_get());
        nlr_pop();
    } else {
        mp_obj_print_exception(&mp_plat_print, nlr.ret_val);
    }
}

static uint32_t heap[MICROPY_HEAP_SIZE / 4];

int main(int argc, char **argv) {
    TIMER_BITMODE = TIMER_32_BITS;
    TIMER_PRESCALER = TIMER_1_MHZ;
    TIMER_START = 1;
    UART_INTENSET = UART_RX_READY;
    NVIC_ENABLE = UART_IRQ;
    mp_stack_ctrl_init();
    mp_stack_set_limit(STACK_BYTES);
    for (;;) {
        gc_init(heap, (char *)heap + sizeof heap);
        mp_init();
        readline_init0();
        mount_filesystem();
        pyexec_file_if_exists("boot.py");
        if (pyexec_mode_kind == PYEXEC_MODE_FRIENDLY_REPL) {
            pyexec_file_if_exists("main.py");
        }
        while (!(pyexec_mode_kind == PYEXEC_MODE_RAW_REPL ? pyexec_raw_repl()
                                                          : pyexec_friendly_repl())) {
        }
        mp_printf(&mp_plat_print, "MPY: soft reboot\n");
        gc_sweep_all();
        mp_deinit();
    }
}

void gc_collect(void) {
    gc_collect_start();
    gc_helper_collect_regs_and_stack();
    gc_collect_end();
}

void nlr_jump_fail(void *exception) {
    exit(1);
}
