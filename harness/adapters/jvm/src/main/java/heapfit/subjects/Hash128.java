package heapfit.subjects;

import heapfit.Key;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** A seeded hash of 128 bits. MD5 is the JDK's only one, and spares fetching a second library. */
final class Hash128 {
  private final MessageDigest md5;
  private final byte[] seed;

  Hash128(long seed) throws NoSuchAlgorithmException {
    md5 = MessageDigest.getInstance("MD5");
    this.seed = ByteBuffer.allocate(Long.BYTES).putLong(seed).array();
  }

  byte[] of(Key key) {
    md5.update(seed);
    return md5.digest(key.bytes());
  }
}
