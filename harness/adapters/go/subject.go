// Go's own map, as a heapfit subject. Copy it, and put your structure in its place.
package main

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// set holds whichever kind of key the spec makes.
type set struct {
	ints  map[uint64]struct{}
	texts map[string]struct{}
}

// apply does "add", "remove" or "has" with one key, and says whether it is there.
func apply[K comparable](members map[K]struct{}, verb string, key K) (found bool) {
	switch verb {
	case "add":
		members[key] = struct{}{}
	case "remove":
		delete(members, key)
	default:
		_, found = members[key]
	}
	return found
}

// batch does that with each key of a batch, and counts those that are there.
func (s set) batch(verb, kind string, count int, data []byte) (found int) {
	start := 4 * count
	for i := 0; i < count; i++ {
		var has bool
		if kind == "u64" {
			has = apply(s.ints, verb, binary.LittleEndian.Uint64(data[8*i:]))
		} else {
			end := start + int(binary.LittleEndian.Uint32(data[4*i:]))
			has, start = apply(s.texts, verb, string(data[start:end])), end
		}
		if has {
			found++
		}
	}
	return found
}

func liveBytes() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func main() {
	fmt.Println("heapfit 1 a map of", runtime.Version())
	in := bufio.NewReader(os.Stdin)
	var members set
	for line, err := in.ReadString('\n'); err == nil; line, err = in.ReadString('\n') {
		words := strings.Fields(line)
		started, answer := time.Now(), ""
		switch verb := words[0]; verb {
		case "new", "drop":
			members = set{map[uint64]struct{}{}, map[string]struct{}{}}
		case "add", "remove", "has":
			count, _ := strconv.Atoi(words[2])
			size, _ := strconv.Atoi(words[3])
			data := make([]byte, size)
			if _, err := io.ReadFull(in, data); err != nil {
				return
			}
			started = time.Now()
			if found := members.batch(verb, words[1], count, data); verb == "has" {
				answer = strconv.Itoa(found)
			}
		case "bytes":
			// The runtime's own threads and buffers come and go by a few pages.
			answer = fmt.Sprint(liveBytes(), " 32768 HeapAlloc after a collection")
		case "finish":
		default:
			fmt.Println("error unknown request", verb)
			continue
		}
		fmt.Println("ok", time.Since(started).Nanoseconds(), answer)
	}
}
