// SPDX-License-Identifier: MIT
// A C++ program with USDT probes, and with two functions that bear Rust's kinds of symbol.
//
//	shop [wait]	with the word, only after a byte or the end of standard input
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>
#include <unistd.h>

#define SEMAPHORE(name) \
	volatile unsigned short shop_##name##_semaphore __attribute__((section(".probes")))
#define FUNCTION __attribute__((noipa))

SEMAPHORE(order);
SEMAPHORE(stock);
SEMAPHORE(price);

static struct {
	int apples, pears;
} shelf = { 11, 22 };

static volatile long sink;

FUNCTION void older_rust() __asm__("_ZN4shop4till5total17h0123456789abcdefE");
FUNCTION void newer_rust() __asm__("_RNvNtCs1234_4shop4till7receipt");

void older_rust()
{
	sink = getppid();
}

void newer_rust()
{
	older_rust();
	sink = sink + 1;
}

namespace shop
{
template <typename A, typename B> struct Basket {
	FUNCTION long add(long count)
	{
		newer_rust();
		return count + 1;
	}
};

FUNCTION long weigh(long grams)
{
	return sink = grams;
}

FUNCTION long weigh(long grams, long tare)
{
	return sink = grams - tare;
}

// One probe in two places, which hold its arguments differently.
FUNCTION void order(int count, const char *item)
{
	volatile int on_stack = count - 1;

	if (!shop_order_semaphore)
		return;
	STAP_PROBE2(shop, order, count, item);
	STAP_PROBE2(shop, order, on_stack, "again");
}

FUNCTION void count_stock(signed char change)
{
	shelf.pears = shelf.pears + change;
	__asm__ volatile("" : "+m"(shelf));
	STAP_PROBE4(shop, stock, shelf.pears, change, -5, 1UL << 40);
}

FUNCTION void price(double amount, int cents)
{
	STAP_PROBE2(shop, price, amount, cents);
}
}

int main(int argc, char **argv)
{
	if (argc > 1)
		getchar();
	shop::order(-3, "tea");
	shop::count_stock(-2);
	shop::price(1.5, 150);
	shop::weigh(40);
	shop::weigh(50, 5);
	shop::Basket<int, char>().add(7);
	printf("%s\n", shop_order_semaphore ? "watched" : "alone");
	return 0;
}
