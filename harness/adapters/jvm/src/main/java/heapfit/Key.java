package heapfit;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** One key of a batch. Keep what its methods return, and not the key, which holds the batch. */
public final class Key {
  private final ByteBuffer batch;
  private final int start;
  private final int length;
  private final boolean isText;

  private Key(ByteBuffer batch, int start, int length, boolean isText) {
    this.batch = batch;
    this.start = start;
    this.length = length;
    this.isText = isText;
  }

  static List<Key> parse(byte[] payload, int count, boolean isText) {
    ByteBuffer batch = ByteBuffer.wrap(payload).order(LITTLE_ENDIAN);
    List<Key> keys = new ArrayList<>(count);
    int start = isText ? Integer.BYTES * count : 0;
    for (int i = 0; i < count; i++) {
      int length = isText ? batch.getInt(Integer.BYTES * i) : Long.BYTES;
      keys.add(new Key(batch, start, length, isText));
      start += length;
    }
    return keys;
  }

  /** Whether it is a text, and not a 64-bit integer. */
  public boolean isText() {
    return isText;
  }

  /** The integer. */
  public long integer() {
    if (isText) {
      throw new IllegalStateException("this subject needs integer keys");
    }
    return batch.getLong(start);
  }

  /** A new string of the text, or of the integer in decimal. */
  public String text() {
    return isText
        ? new String(batch.array(), start, length, UTF_8)
        : Long.toUnsignedString(integer());
  }

  /** A new array of the text's UTF-8, or of the integer's eight bytes. */
  public byte[] bytes() {
    return Arrays.copyOfRange(batch.array(), start, start + length);
  }
}
