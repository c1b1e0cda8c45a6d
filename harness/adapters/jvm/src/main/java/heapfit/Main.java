package heapfit;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;

/** Speaks version 1 of heapfit's protocol for one class: {@code Main CLASS [NAME=VALUE...]}. */
public final class Main {
  private static final Set<String> WITH_KEYS =
      Set.of("add", "remove", "has", "get", "nodes", "owners");

  private final DataInputStream in =
      new DataInputStream(new BufferedInputStream(new FileInputStream(FileDescriptor.in)));
  private final String className;
  private final Map<String, String> options = new HashMap<>();
  private Subject subject;
  private boolean keysAreText;

  private Main(String[] args) {
    className = args[0];
    for (int i = 1; i < args.length; i++) {
      String[] pair = args[i].split("=", 2);
      options.put(pair[0], pair.length > 1 ? pair[1] : "");
    }
  }

  /** Answers requests until its input ends. */
  public static void main(String[] args) throws IOException {
    OutputStream out = new FileOutputStream(FileDescriptor.out);
    // What a subject prints must not be taken for a reply.
    System.setOut(System.err);
    Main main = new Main(args);
    String vm = System.getProperty("java.vm.name") + " " + Runtime.version();
    out.write(("heapfit 1 " + vm + "\n").getBytes(UTF_8));
    for (String line = main.readLine(); line != null; line = main.readLine()) {
      out.write((main.reply(line.split(" ")) + "\n").getBytes(UTF_8));
    }
    // A library's threads may still be running.
    System.exit(0);
  }

  private String readLine() throws IOException {
    StringBuilder line = new StringBuilder();
    for (int next = in.read(); next != '\n'; next = in.read()) {
      if (next < 0) {
        return null;
      }
      line.append((char) next);
    }
    return line.toString();
  }

  private List<Key> readKeys(String[] request) throws IOException {
    byte[] payload = new byte[Integer.parseInt(request[3])];
    in.readFully(payload);
    keysAreText = request[1].equals("text");
    return Key.parse(payload, Integer.parseInt(request[2]), keysAreText);
  }

  private String reply(String[] request) {
    try {
      List<Key> keys = WITH_KEYS.contains(request[0]) ? readKeys(request) : List.of();
      long started = System.nanoTime();
      Object answer = answer(request, keys);
      return "ok " + (System.nanoTime() - started) + " " + format(answer);
    } catch (OutOfMemoryError full) {
      subject = null;
      return "error its heap is full: raise -Xmx in `flags`";
    } catch (Exception | LinkageError failure) {
      Throwable cause = failure instanceof InvocationTargetException ? failure.getCause() : failure;
      cause.printStackTrace();
      return "error " + cause.toString().replaceAll("\\s+", " ");
    }
  }

  private Object answer(String[] request, List<Key> keys) throws Exception {
    switch (request[0]) {
      case "new" -> subject = make(Long.parseLong(request[2]), Long.parseLong(request[3]));
      case "add" -> subject.addAll(keys);
      case "finish" -> subject.finish();
      case "nodes" -> subject.setNodes(keys.stream().map(Key::text).toList());
      case "drop" -> {
        subject.close();
        subject = null;
      }
      default -> {
        return question(request, keys);
      }
    }
    return "";
  }

  private Object question(String[] request, List<Key> keys) throws Exception {
    return switch (request[0]) {
      case "remove" -> remove(keys);
      case "has" -> subject.countContained(keys);
      case "get" -> keys.stream().mapToLong(key -> subject.request(key) ? 1 : 0).sum();
      case "owners" -> keys.stream().mapToInt(subject::owner).toArray();
      case "top" -> subject.top(Integer.parseInt(request[1]));
      case "bytes" -> {
        long bytes = subject == null ? Heap.settledBytes() : Heap.liveBytes();
        yield bytes + " " + Heap.TOLERANCE + " " + Heap.METHOD;
      }
      default -> throw new IllegalArgumentException("unknown request " + request[0]);
    };
  }

  private String remove(List<Key> keys) {
    try {
      keys.forEach(subject::remove);
      return "";
    } catch (UnsupportedOperationException cannot) {
      return "unsupported";
    }
  }

  private Subject make(long n, long seed) throws ReflectiveOperationException {
    Class<? extends Subject> type = Class.forName(className).asSubclass(Subject.class);
    try {
      return type.getConstructor(Setup.class).newInstance(new Setup(n, seed, options));
    } catch (NoSuchMethodException takesNoSetup) {
      return type.getConstructor().newInstance();
    }
  }

  private String format(Object answer) {
    StringJoiner words = new StringJoiner(" ");
    if (answer instanceof Map<?, ?> top) {
      top.forEach((key, count) -> words.add(HexFormat.of().formatHex(bytes(key)) + ":" + count));
    } else if (answer instanceof int[] owners) {
      for (int owner : owners) {
        words.add(Integer.toString(owner));
      }
    } else {
      words.add(answer.toString());
    }
    return words.toString();
  }

  /** The bytes that a key was sent as. */
  private byte[] bytes(Object key) {
    if (keysAreText) {
      return key.toString().getBytes(UTF_8);
    }
    long integer = key instanceof Long boxed ? boxed : Long.parseUnsignedLong(key.toString());
    return ByteBuffer.allocate(Long.BYTES).order(LITTLE_ENDIAN).putLong(integer).array();
  }
}
