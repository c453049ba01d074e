// A table that turns about one axis: one DC motor with an encoder, and an MPU-6050 gyro, for an Arduino Uno.
// It has never run on a board. Try it with the table held, and a hand on the motor's power switch.
//
// It takes "D <duty>" lines, from -1 to 1, and answers each with "S <microseconds> <encoder count> <rate, rad/s>".
#include <Wire.h>

const byte ENCODER_A = 2, ENCODER_B = 3;
const byte ENABLE = 8, FORWARD = 9, BACKWARD = 10;  // of an H-bridge, such as an L298N
const unsigned long TIMEOUT_MS = 300;               // without a command, after which the motor coasts
const byte GYRO = 0x68, GYRO_POWER = 0x6B, GYRO_FILTER = 0x1A, GYRO_Z = 0x47;
const float RAD_S_PER_COUNT = DEG_TO_RAD / 131.0;   // in the range of 250 deg/s

volatile long count = 0;
unsigned long commandedAt = 0;
float bias = 0;
char line[24];
byte length = 0;

void onEdge() { count += digitalRead(ENCODER_B) ? -1 : 1; }

// The PWM is on the inputs, so that the motor sees a voltage and can brake. Only a duty of zero lets it coast.
void drive(float duty) {
  analogWrite(FORWARD, round(255 * constrain(duty, 0, 1)));
  analogWrite(BACKWARD, round(255 * constrain(-duty, 0, 1)));
  digitalWrite(ENABLE, duty != 0);
}

void writeGyro(byte address, byte value) {
  Wire.beginTransmission(GYRO);
  Wire.write(address);
  Wire.write(value);
  Wire.endTransmission();
}

float readRate() {
  Wire.beginTransmission(GYRO);
  Wire.write(GYRO_Z);
  if (Wire.endTransmission(false) != 0 || Wire.requestFrom(GYRO, (byte)2) != 2) return NAN;
  byte high = Wire.read(), low = Wire.read();
  return (int16_t)word(high, low) * RAD_S_PER_COUNT - bias;
}

void answer() {
  noInterrupts();
  long counted = count;
  unsigned long now = micros();
  interrupts();
  Serial.print("S ");
  Serial.print(now);
  Serial.print(' ');
  Serial.print(counted);
  Serial.print(' ');
  Serial.println(readRate(), 5);
}

void setup() {
  pinMode(ENABLE, OUTPUT);
  drive(0);
  pinMode(ENCODER_A, INPUT_PULLUP);
  pinMode(ENCODER_B, INPUT_PULLUP);
  attachInterrupt(digitalPinToInterrupt(ENCODER_A), onEdge, RISING);
  Wire.begin();
  Wire.setWireTimeout(3000, true);  // microseconds; a hung bus must not stop the loop with the motor driven
  writeGyro(GYRO_POWER, 1);
  writeGyro(GYRO_FILTER, 3);        // 42 Hz
  delay(100);
  float sum = 0;
  for (int n = 0; n < 200; n++, delay(5)) sum += readRate();  // keep the table still for this second
  bias = sum / 200;
  Serial.begin(115200);
}

void loop() {
  if (millis() - commandedAt > TIMEOUT_MS) drive(0);
  if (!Serial.available()) return;
  char letter = Serial.read();
  if (letter != '\n') {
    if (length < sizeof(line) - 1) line[length++] = letter;
    return;
  }
  line[length] = '\0';
  length = 0;
  char *end;
  float duty = strtod(line + 1, &end);
  if (line[0] == 'D' && end != line + 1 && *end == '\0' && fabs(duty) <= 1) {
    drive(duty);
    commandedAt = millis();
    answer();
  }
}
